# LevelDB's own CMake package needs the development files of all that it was built with.
find_library(INGOT_LEVELDB_LIBRARY leveldb REQUIRED)
find_path(INGOT_LEVELDB_INCLUDE_DIR leveldb/table.h REQUIRED)

ingot_component(load ingot_importer)
target_sources(ingot_load PRIVATE ../graph.cpp)
target_include_directories(ingot_load SYSTEM PRIVATE ${INGOT_LEVELDB_INCLUDE_DIR})
target_link_libraries(ingot_load PRIVATE ingot_proto ${INGOT_LEVELDB_LIBRARY})
