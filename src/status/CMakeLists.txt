find_package(nlohmann_json REQUIRED)
pkg_check_modules(httplib REQUIRED IMPORTED_TARGET cpp-httplib)
pkg_check_modules(prometheus REQUIRED IMPORTED_TARGET prometheus-cpp-core)
widen_library(status widen_runtime nlohmann_json::nlohmann_json PkgConfig::httplib PkgConfig::prometheus)

# The page's files are compiled in.
foreach(kind html css js)
  file(READ page/page.${kind} page_${kind})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS page/page.${kind})
endforeach()
configure_file(page/files.cpp.in files.cpp @ONLY)
target_sources(widen_status PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/files.cpp)
