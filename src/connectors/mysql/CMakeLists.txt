find_package(ZLIB REQUIRED)
pkg_check_modules(mariadb REQUIRED IMPORTED_TARGET libmariadb)
pkg_check_modules(mysql_zstd REQUIRED IMPORTED_TARGET libzstd)
widen_library(mysql widen_relational PkgConfig::mariadb PkgConfig::mysql_zstd ZLIB::ZLIB Threads::Threads)
