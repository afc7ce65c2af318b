find_package(spdlog REQUIRED)
find_package(ICU REQUIRED COMPONENTS uc)
pkg_check_modules(re2 REQUIRED IMPORTED_TARGET GLOBAL re2)
widen_library(data fmt::fmt spdlog::spdlog absl::strings absl::time ICU::uc PkgConfig::re2 Threads::Threads)
