pkg_check_modules(hiredis REQUIRED IMPORTED_TARGET hiredis)
widen_library(redis widen_runtime absl::flat_hash_map PkgConfig::hiredis)
