add_library(ingot_load STATIC ../graph.cpp)
target_link_libraries(ingot_load PUBLIC ingot_support)
