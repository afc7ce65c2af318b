find_package(CURL REQUIRED)
pkg_check_modules(lz4 REQUIRED IMPORTED_TARGET liblz4)
widen_library(clickhouse widen_runtime CURL::libcurl PkgConfig::lz4)
