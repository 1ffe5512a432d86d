file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(beo-finalize MODULE ${sources})
target_include_directories(beo-finalize PRIVATE ${PROJECT_SOURCE_DIR})
beo_warnings(beo-finalize)

# It is loaded into users' programs, which may bring a C++ runtime of their own.
target_compile_options(beo-finalize PRIVATE -fno-exceptions -fno-rtti -fno-sanitize=all)
target_link_options(beo-finalize PRIVATE -nodefaultlibs LINKER:--no-undefined)
target_link_libraries(beo-finalize PRIVATE ${CMAKE_DL_LIBS} c gcc)

set_target_properties(beo-finalize PROPERTIES
  CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${BEO_NODE_PROGRAMS})
install(TARGETS beo-finalize LIBRARY DESTINATION ${BEO_NODE_PROGRAMS})
