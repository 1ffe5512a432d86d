cmake_minimum_required(VERSION 3.22)
project(beoctl VERSION 0.1.0 LANGUAGES C CXX)

option(BEO_TESTS "Build the tests, if GoogleTest is installed" ON)
option(BEO_WERROR "Treat warnings in the source as errors" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

include(cmake/dependencies.cmake)
include(cmake/targets.cmake)

add_subdirectory(lib)
add_subdirectory(daemon)
add_subdirectory(tui)
add_subdirectory(cli)

install(FILES conf/beo.toml DESTINATION share/beoctl)
install(DIRECTORY docs/ DESTINATION share/doc/beoctl)

if(BEO_TESTS)
  find_package(GTest)
  if(GTest_FOUND)
    enable_testing()
    add_subdirectory(tests)
  endif()
endif()
