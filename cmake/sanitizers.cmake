# For `./dev sanitize` and `./dev fuzz`. The C programs of the tests stand for users' jobs, and stay
# as they are.
option(BEO_SANITIZE "Build with AddressSanitizer and UBSan" OFF)
option(BEO_FUZZ "Build the libFuzzer targets; needs Clang and BEO_SANITIZE" OFF)
if(NOT BEO_SANITIZE)
  return()
endif()

set(CMAKE_CXX_FLAGS_RELEASE "-O1 -g1 -DNDEBUG -D_GLIBCXX_ASSERTIONS -DBEO_SANITIZED \
-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer")
if(BEO_FUZZ)
  string(APPEND CMAKE_CXX_FLAGS_RELEASE " -fsanitize=fuzzer-no-link")
  return()
endif()

# Linked statically, the two runtimes share one report file, and any library may be preloaded.
# Every test copies the programs to its nodes, so they go without relocations. For line numbers in
# a report, leave out -S.
set(is_cxx_program $<AND:$<LINK_LANGUAGE:CXX>,$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>>)
add_library(sanitizer_options OBJECT tests/sanitizer_options.cpp)
add_link_options("$<${is_cxx_program}:-static-libasan;-static-libubsan;-no-pie;-Wl,-S>")
