add_subdirectory(load)

file(GLOB core_sources CONFIGURE_DEPENDS *.cpp pipeline/*.cpp resources/*.cpp structure/*.cpp translate/*.cpp)
list(FILTER core_sources EXCLUDE REGEX "/graph\\.cpp$") # part of ingot_load
file(GLOB_RECURSE op_sources CONFIGURE_DEPENDS ops/*.cpp)

# Each file ops/NAME_ops.cpp defines add_NAME_ops(); op_table.cpp calls them all through this list.
set(families "")
foreach(source IN LISTS op_sources)
  if(source MATCHES "/([a-z0-9_]+)_ops\\.cpp$")
    string(APPEND families "INGOT_OP_FILE(${CMAKE_MATCH_1})\n")
  endif()
endforeach()
file(CONFIGURE OUTPUT generated/op_files.inc CONTENT "${families}")

add_library(ingot_tensorflow STATIC ${core_sources} ${op_sources})
set_source_files_properties(op_table.cpp PROPERTIES INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR}/generated)
target_link_libraries(ingot_tensorflow PUBLIC ingot_options ingot_load ingot_tensor)

# Unicode tables and message descriptors are compiled into the library's constants.
find_package(ICU REQUIRED COMPONENTS uc)
find_package(Protobuf REQUIRED)
target_link_libraries(ingot_tensorflow PRIVATE ICU::uc protobuf::libprotobuf)
