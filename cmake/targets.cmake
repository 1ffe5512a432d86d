# The build tree has the shape of an install, so that beoctl finds its helpers in either.
set(BEO_HEAD_PROGRAMS libexec/beoctl/head)
set(BEO_NODE_PROGRAMS libexec/beoctl/node)

# Compiling a target's files ten at a time halves a clean build, and clang-tidy's time with it. So
# two files of one target cannot use the same private name.
set(CMAKE_UNITY_BUILD ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 10)

# beo_compile_apart(FILE...): for what must be an object file of its own.
function(beo_compile_apart)
  set_source_files_properties(${ARGN} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endfunction()

add_compile_options(-ffunction-sections -fdata-sections)
add_link_options(LINKER:--gc-sections LINKER:--as-needed)

function(beo_warnings target)
  # Designated initialisers leave out the members whose defaults are right.
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wno-missing-field-initializers
                         $<$<BOOL:${BEO_WERROR}>:-Werror>)
endfunction()

# beo_library(NAME FOLDER DEPENDENCY...): every source under FOLDER but main.cpp, as beo_NAME.
function(beo_library name folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(beo_${name} STATIC ${sources})
  target_include_directories(beo_${name} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(beo_${name} PUBLIC ${ARGN})
  beo_warnings(beo_${name})
endfunction()

# beo_program(TARGET FOLDER DESTINATION/NAME DEPENDENCY...): FOLDER/main.cpp, installed.
function(beo_program target folder path)
  cmake_path(GET path PARENT_PATH destination)
  cmake_path(GET path FILENAME name)
  add_executable(${target} ${folder}/main.cpp)
  target_link_libraries(${target} PRIVATE ${ARGN} $<TARGET_NAME_IF_EXISTS:sanitizer_options>)
  # Loading the C++ runtime would double the start-up time, and a node need not have it.
  target_link_options(${target} PRIVATE -static-libstdc++ -static-libgcc)
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${destination})
  beo_warnings(${target})
  install(TARGETS ${target} RUNTIME DESTINATION ${destination})
endfunction()

# beo_preload(NAME SOURCE...): libNAME.so for the nodes. It is loaded into users' programs, which may
# bring a C++ runtime of their own.
function(beo_preload name)
  add_library(${name} MODULE ${ARGN})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR})
  beo_warnings(${name})
  target_compile_options(${name} PRIVATE -fno-exceptions -fno-rtti -fno-sanitize=all)
  target_link_options(${name} PRIVATE -fno-sanitize=all -nodefaultlibs LINKER:--no-undefined)
  target_link_options(${name} PRIVATE LINKER:-z,noseparate-code) # fewer mappings in every rank
  target_link_libraries(${name} PRIVATE ${CMAKE_DL_LIBS} c gcc)
  set_target_properties(${name} PROPERTIES
    CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${BEO_NODE_PROGRAMS})
  install(TARGETS ${name} LIBRARY DESTINATION ${BEO_NODE_PROGRAMS})
endfunction()
