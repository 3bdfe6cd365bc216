find_package(CLI11 REQUIRED)

ingot_component(cli ingot_api)
target_link_libraries(ingot_cli PRIVATE CLI11::CLI11)
# Optimising CLI11 takes a minute, and gains nothing.
set_target_properties(ingot_cli PROPERTIES INGOT_UNOPTIMIZED ON)

add_executable(ingot main.cpp)
target_link_libraries(ingot PRIVATE ingot_cli)
set_target_properties(ingot PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
