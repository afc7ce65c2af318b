find_package(CURL REQUIRED)
pkg_check_modules(lz4 REQUIRED IMPORTED_TARGET liblz4)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)
widen_library(clickhouse widen_runtime PkgConfig::xxhash CURL::libcurl PkgConfig::lz4)
