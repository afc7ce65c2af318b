find_package(CLI11 REQUIRED)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_executable(widen ${sources})
target_compile_options(widen PRIVATE ${widen_warnings})
target_compile_definitions(widen PRIVATE WIDEN_VERSION="${PROJECT_VERSION}")
target_link_libraries(widen PRIVATE CLI11::CLI11 widen_status widen_cluster
  widen_clickhouse
  widen_console
  widen_file
  widen_kafka
  widen_mysql
  widen_redis
  widen_sqlite)
set_target_properties(widen PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
