# ingot_importer is what every format builds on.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/(formats|keras)\\.cpp$")
add_library(ingot_importer STATIC ${sources})
target_link_libraries(ingot_importer PUBLIC ingot_options ingot_interpreter ingot_tensor)
find_package(Protobuf REQUIRED)
target_link_libraries(ingot_importer PRIVATE protobuf::libprotobuf)

# Each file ops/NAME_ops.cpp of a format defines add_NAME_ops(). Its op_table.cpp calls them all through this list.
function(ingot_list_op_files)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ops/*_ops.cpp)
  list(TRANSFORM sources REPLACE "^.*/([a-z0-9_]+_ops)\\.cpp$" "add_\\1")
  list(JOIN sources "(OpTable&), " declarations)
  list(JOIN sources ", " functions)
  file(CONFIGURE OUTPUT generated/op_files.inc
       CONTENT "void ${declarations}(OpTable&);\nconstexpr void (*kOpFiles[])(OpTable&) = {${functions}};\n")
  set_source_files_properties(op_table.cpp PROPERTIES INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR}/generated)
endfunction()

# ingot_frontend is all the formats together. The folder NAME defines the library ingot_NAME.
add_library(ingot_frontend STATIC formats.cpp keras.cpp)
file(GLOB formats CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */CMakeLists.txt)
foreach(format IN LISTS formats)
  cmake_path(GET format PARENT_PATH name)
  add_subdirectory(${name})
  target_link_libraries(ingot_frontend PUBLIC ingot_${name})
endforeach()
