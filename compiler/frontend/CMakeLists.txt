# ingot_importer is what every format builds on.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/(formats|keras)\\.cpp$")
add_library(ingot_importer STATIC ${sources})
target_link_libraries(ingot_importer PUBLIC ingot_options ingot_interpreter ingot_tensor)

# ingot_frontend is all the formats together. The folder NAME defines the library ingot_NAME.
add_library(ingot_frontend STATIC formats.cpp keras.cpp)
file(GLOB formats CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */CMakeLists.txt)
foreach(format IN LISTS formats)
  cmake_path(GET format PARENT_PATH name)
  add_subdirectory(${name})
  target_link_libraries(ingot_frontend PUBLIC ingot_${name})
endforeach()
