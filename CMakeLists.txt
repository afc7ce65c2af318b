cmake_minimum_required(VERSION 3.25)
project(widen VERSION 0.2.0 LANGUAGES C CXX)

option(WIDEN_TESTS "Build the unit tests" OFF)
option(WIDEN_FUZZ "Build the fuzzers, with clang" OFF)
option(WIDEN_WERROR "Treat warnings as errors" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS ON)  # for __int128 in the standard library's traits
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -fvect-cost-model=dynamic -DNDEBUG")
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(absl REQUIRED)
find_package(fmt REQUIRED)

set(widen_warnings -Wall -Wextra -Wno-missing-field-initializers $<$<BOOL:${WIDEN_WERROR}>:-Werror>)

# Makes the sources of the calling folder a library, which links to the targets given after `name`.
function(widen_library name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  add_library(widen_${name} STATIC ${sources})
  target_include_directories(widen_${name} PUBLIC ${PROJECT_SOURCE_DIR}/src)
  target_compile_options(widen_${name} PRIVATE ${widen_warnings})
  target_link_libraries(widen_${name} PUBLIC ${ARGN})
  set_property(GLOBAL APPEND PROPERTY widen_libraries widen_${name})
endfunction()

file(GLOB components CONFIGURE_DEPENDS src/*/CMakeLists.txt src/connectors/*/CMakeLists.txt)
foreach(component ${components})
  get_filename_component(folder ${component} DIRECTORY)
  add_subdirectory(${folder})
endforeach()

add_subdirectory(packaging)

if(WIDEN_TESTS)
  add_subdirectory(tests/unit)
endif()
if(WIDEN_TESTS OR WIDEN_FUZZ)
  add_subdirectory(tests/fuzz)
endif()
