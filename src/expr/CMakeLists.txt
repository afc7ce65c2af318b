find_package(simdjson REQUIRED)
find_package(OpenSSL REQUIRED COMPONENTS Crypto)
widen_library(expr widen_data absl::flat_hash_set simdjson::simdjson OpenSSL::Crypto)
