file(GLOB fuzzers CONFIGURE_DEPENDS *.cpp)

if(NOT WIDEN_FUZZ)
  # They are only compiled, so that they keep up with the code.
  add_library(fuzzers OBJECT ${fuzzers})
  target_compile_options(fuzzers PRIVATE -O0)
  target_link_libraries(fuzzers PRIVATE widen_mysql widen_formats)
  return()
endif()

# Only the parsers are built, since a build with sanitizers is slow.
set(src ${PROJECT_SOURCE_DIR}/src)
file(GLOB_RECURSE parsers CONFIGURE_DEPENDS
  ${src}/data/*.cpp ${src}/sql/*.cpp ${src}/formats/*.cpp ${src}/connectors/mysql/binlog/*.cpp)
list(FILTER parsers EXCLUDE REGEX "/(parallel|encoder|read_back|row_collector|stream)\\.cpp$")
add_library(parsers STATIC ${parsers})
target_include_directories(parsers PUBLIC ${src})
target_compile_options(parsers PUBLIC -O1 -gline-tables-only -fsanitize=fuzzer-no-link,address,undefined
  -fno-sanitize-recover=all)
target_compile_definitions(parsers PUBLIC _GLIBCXX_ASSERTIONS)
find_package(ICU REQUIRED COMPONENTS uc)
find_package(simdjson REQUIRED)
find_package(spdlog REQUIRED)
pkg_check_modules(compression REQUIRED IMPORTED_TARGET libzstd zlib)
target_link_libraries(parsers PUBLIC absl::flat_hash_map absl::strings absl::time fmt::fmt ICU::uc
  PkgConfig::compression PkgConfig::re2 simdjson::simdjson spdlog::spdlog)

add_custom_target(fuzzers)
foreach(source ${fuzzers})
  get_filename_component(name ${source} NAME_WE)
  add_executable(fuzz_${name} ${source})
  target_link_libraries(fuzz_${name} PRIVATE parsers)
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer,address,undefined)
  add_dependencies(fuzzers fuzz_${name})
endforeach()
