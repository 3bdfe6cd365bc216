find_package(nlohmann_json REQUIRED)

ingot_component(api ingot_frontend ingot_passes ingot_lowering ingot_backend nlohmann_json::nlohmann_json)
target_compile_definitions(ingot_api PUBLIC INGOT_VERSION="${PROJECT_VERSION}")
# For LLVM's BLAKE3.
target_include_directories(ingot_api SYSTEM PRIVATE ${llvm_headers})
