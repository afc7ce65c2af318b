find_package(nlohmann_json REQUIRED)
widen_library(upkeep widen_runtime nlohmann_json::nlohmann_json)
