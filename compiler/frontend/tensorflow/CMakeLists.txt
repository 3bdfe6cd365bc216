add_subdirectory(load)

file(GLOB core_sources CONFIGURE_DEPENDS *.cpp pipeline/*.cpp resources/*.cpp structure/*.cpp translate/*.cpp)
list(FILTER core_sources EXCLUDE REGEX "/graph\\.cpp$") # part of ingot_load
file(GLOB_RECURSE op_sources CONFIGURE_DEPENDS ops/*.cpp)

add_library(ingot_tensorflow STATIC ${core_sources} ${op_sources})
ingot_list_op_files()
target_link_libraries(ingot_tensorflow PUBLIC ingot_options ingot_load ingot_tensor)

# Message descriptors are compiled into the library's constants.
find_package(Protobuf REQUIRED)
find_path(INGOT_FLATBUFFERS_INCLUDE_DIR flatbuffers/flatbuffers.h REQUIRED)
target_include_directories(ingot_tensorflow SYSTEM PRIVATE ${INGOT_FLATBUFFERS_INCLUDE_DIR})
target_link_libraries(ingot_tensorflow PRIVATE ingot_proto)
