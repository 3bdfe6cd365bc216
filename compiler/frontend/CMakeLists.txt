file(GLOB core_sources CONFIGURE_DEPENDS *.cpp tensorflow/*.cpp tensorflow/pipeline/*.cpp tensorflow/resources/*.cpp
     tensorflow/structure/*.cpp tensorflow/translate/*.cpp)
list(FILTER core_sources EXCLUDE REGEX "/graph\\.cpp$") # part of ingot_load
file(GLOB_RECURSE op_sources CONFIGURE_DEPENDS tensorflow/ops/*.cpp)

# Each file ops/NAME_ops.cpp defines add_NAME_ops(); op_table.cpp calls them all through this list.
set(families "")
foreach(source IN LISTS op_sources)
  if(source MATCHES "/([a-z0-9_]+)_ops\\.cpp$")
    string(APPEND families "INGOT_OP_FILE(${CMAKE_MATCH_1})\n")
  endif()
endforeach()
file(CONFIGURE OUTPUT generated/op_files.inc CONTENT "${families}")

add_library(ingot_frontend STATIC ${core_sources} ${op_sources})
set_source_files_properties(tensorflow/op_table.cpp PROPERTIES INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR}/generated)
target_link_libraries(ingot_frontend PUBLIC ingot_options ingot_load ingot_interpreter)

# Unicode tables and message descriptors are compiled into the library's constants.
find_package(ICU REQUIRED COMPONENTS uc)
find_package(Protobuf REQUIRED)
target_link_libraries(ingot_frontend PRIVATE ICU::uc protobuf::libprotobuf)
