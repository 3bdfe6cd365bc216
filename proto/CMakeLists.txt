find_package(Protobuf REQUIRED)

file(GLOB schemas CONFIGURE_DEPENDS *.proto)
set(generated "")
foreach(schema IN LISTS schemas)
  cmake_path(GET schema STEM stem)
  list(APPEND generated ${CMAKE_CURRENT_BINARY_DIR}/${stem}.pb.cc ${CMAKE_CURRENT_BINARY_DIR}/${stem}.pb.h)
endforeach()
add_custom_command(OUTPUT ${generated}
  COMMAND protobuf::protoc --proto_path=${PROJECT_SOURCE_DIR} --proto_path=${Protobuf_INCLUDE_DIR}
          --cpp_out=${PROJECT_BINARY_DIR} ${schemas}
  DEPENDS ${schemas} VERBATIM)

add_library(ingot_proto STATIC ${generated})
target_include_directories(ingot_proto SYSTEM PUBLIC ${PROJECT_BINARY_DIR})
target_link_libraries(ingot_proto PUBLIC protobuf::libprotobuf)
