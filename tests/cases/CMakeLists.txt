find_package(nlohmann_json REQUIRED)
ingot_component(cases ingot_frontend ingot_passes nlohmann_json::nlohmann_json)
set_target_properties(ingot_cases PROPERTIES INGOT_UNOPTIMIZED ON)

add_executable(run_cases main.cpp)
target_link_libraries(run_cases PRIVATE ingot_cases)
target_compile_definitions(run_cases PRIVATE INGOT_PROGRAM="${PROJECT_BINARY_DIR}/ingot")
set_target_properties(run_cases PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
