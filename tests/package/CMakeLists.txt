find_package(nlohmann_json REQUIRED)
find_program(INGOT_CARGO cargo HINTS $ENV{HOME}/.cargo/bin)
find_program(INGOT_RUSTC rustc HINTS $ENV{HOME}/.cargo/bin)

ingot_test(package ingot_support nlohmann_json::nlohmann_json)
add_dependencies(test_package ingot)
target_compile_definitions(test_package PRIVATE
  CMAKE="${CMAKE_COMMAND}" CTEST="${CMAKE_CTEST_COMMAND}" CPACK="${CMAKE_CPACK_COMMAND}"
  CARGO="${INGOT_CARGO}" RUSTC="${INGOT_RUSTC}")

# The fetched Ingot is built just as this one is, so that a compile cache already has its objects.
string(TOUPPER "${CMAKE_BUILD_TYPE}" type)
set(settings "")
foreach(name IN ITEMS CMAKE_BUILD_TYPE CMAKE_C_COMPILER CMAKE_CXX_COMPILER CMAKE_CXX_COMPILER_LAUNCHER CMAKE_CXX_FLAGS
                      CMAKE_CXX_FLAGS_${type} CMAKE_EXE_LINKER_FLAGS INGOT_WARNINGS_AS_ERRORS
                      CMAKE_DISABLE_PRECOMPILE_HEADERS)
  string(APPEND settings "set(${name} [==[${${name}}]==] CACHE STRING \"\" FORCE)\n")
endforeach()
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/host_settings.cmake "${settings}")
