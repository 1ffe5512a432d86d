set(generated ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})
file(GLOB schemas CONFIGURE_DEPENDS *.proto)
foreach(schema ${schemas})
  cmake_path(GET schema STEM stem)
  set(output ${generated}/lib/wire/${stem}.pb)
  add_custom_command(
    OUTPUT ${output}.cc ${output}.h
    COMMAND protobuf::protoc -I ${PROJECT_SOURCE_DIR} --cpp_out lite:${generated} ${schema}
    DEPENDS ${schema})
  list(APPEND schema_sources ${output}.cc)
endforeach()

add_library(beo_schema STATIC ${schema_sources})
set_target_properties(beo_schema PROPERTIES UNITY_BUILD OFF)
target_include_directories(beo_schema SYSTEM PUBLIC ${generated})
target_link_libraries(beo_schema PUBLIC protobuf::libprotobuf-lite)

beo_library(wire . beo_base beo_schema)
