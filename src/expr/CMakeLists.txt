find_package(simdjson REQUIRED)
find_package(OpenSSL REQUIRED COMPONENTS Crypto)
pkg_check_modules(pcre2 REQUIRED IMPORTED_TARGET GLOBAL libpcre2-8)
widen_library(expr widen_data absl::flat_hash_set simdjson::simdjson OpenSSL::Crypto PkgConfig::pcre2)
