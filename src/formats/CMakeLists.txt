find_package(simdjson REQUIRED)
widen_library(formats widen_data absl::strings simdjson::simdjson)
