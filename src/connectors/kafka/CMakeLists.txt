pkg_check_modules(rdkafka REQUIRED IMPORTED_TARGET rdkafka)
widen_library(kafka widen_runtime widen_formats PkgConfig::rdkafka)
