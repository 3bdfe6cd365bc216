find_package(nlohmann_json REQUIRED)
ingot_test(driver ingot_support nlohmann_json::nlohmann_json)
add_dependencies(test_driver ingot)
