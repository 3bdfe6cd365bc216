find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

ingot_component(driver ingot_frontend ingot_passes ingot_lowering ingot_backend)
target_link_libraries(ingot_driver PRIVATE CLI11::CLI11 nlohmann_json::nlohmann_json)
target_compile_definitions(ingot_driver PRIVATE INGOT_VERSION="${PROJECT_VERSION}")
# Optimising CLI11 takes a minute, and gains nothing.
set_source_files_properties(command_line.cpp PROPERTIES COMPILE_OPTIONS -O0)

add_executable(ingot main.cpp)
target_link_libraries(ingot PRIVATE ingot_driver)
set_target_properties(ingot PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
