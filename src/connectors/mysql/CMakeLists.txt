find_package(ZLIB REQUIRED)
pkg_check_modules(mariadb REQUIRED IMPORTED_TARGET libmariadb)
pkg_check_modules(mysql_zstd REQUIRED IMPORTED_TARGET libzstd)
widen_library(mysql widen_relational widen_formats widen_expr absl::flat_hash_map absl::node_hash_map PkgConfig::mariadb
  PkgConfig::mysql_zstd ZLIB::ZLIB Threads::Threads)
