ingot_component(tensor ingot_interpreter)

# Unicode tables are compiled into the library's constants.
find_package(ICU 72 REQUIRED COMPONENTS uc)
target_link_libraries(ingot_tensor PRIVATE ICU::uc)
