# The Python package. Inside Ingot's build it is laid out in build/python, for the tests. As a project of its own,
# which is how pip builds it, it installs the parts of a wheel.
cmake_minimum_required(VERSION 3.22)
if(SKBUILD)
  project(IngotPython VERSION ${SKBUILD_PROJECT_VERSION} LANGUAGES CXX)
endif()
cmake_path(GET CMAKE_CURRENT_SOURCE_DIR PARENT_PATH root)

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(Threads REQUIRED)
# It keeps to Python's stable ABI, so one build serves every later version.
add_library(ingot_python MODULE native/instance.cpp native/module.cpp)
set_target_properties(ingot_python PROPERTIES OUTPUT_NAME _native PREFIX "" SUFFIX .abi3.so CXX_VISIBILITY_PRESET hidden
                      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/ingot)
target_compile_features(ingot_python PRIVATE cxx_std_20)
target_compile_definitions(ingot_python PRIVATE Py_LIMITED_API=0x030b0000)
target_include_directories(ingot_python PRIVATE ${root})
target_include_directories(ingot_python SYSTEM PRIVATE ${root}/runtime/include)
target_link_libraries(ingot_python PRIVATE Python::Module Threads::Threads ${CMAKE_DL_LIBS})

if(NOT SKBUILD)
  target_link_libraries(ingot_python PRIVATE ingot_options)
  file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ingot/*.py)
  file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/ingot/bin)
  foreach(module IN LISTS modules)
    file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${module} ${CMAKE_CURRENT_BINARY_DIR}/${module} SYMBOLIC)
  endforeach()
  file(CREATE_LINK ${PROJECT_BINARY_DIR}/ingot ${CMAKE_CURRENT_BINARY_DIR}/ingot/bin/ingot SYMBOLIC)
  return()
endif()

# This builds the program, unless INGOT_EXECUTABLE names one.
add_subdirectory(${root} program EXCLUDE_FROM_ALL)
if(TARGET ingot_host_build)
  add_dependencies(ingot_python ingot_host_build)
endif()
get_property(program GLOBAL PROPERTY INGOT_EXECUTABLE)
include(${root}/cmake/Bundle.cmake)
file(REAL_PATH ${INGOT_LLD} lld)
install(TARGETS ingot_python DESTINATION ingot)
install(PROGRAMS ${program} DESTINATION ingot/bin RENAME ingot)
install(PROGRAMS ${lld} DESTINATION ingot/bin RENAME ingot-lld)
install(CODE "
  include(\"${root}/cmake/Bundle.cmake\")
  ingot_find_libraries(libraries \"${program}\" \"${lld}\")
  ingot_copy_licences(\"\${CMAKE_INSTALL_PREFIX}/ingot/licenses\" \"${lld}\" \${libraries})")

# An environment's bin folder is on the PATH, and from there CMake finds its share folder.
include(CMakePackageConfigHelpers)
set(path_to_executable ../../../bin/ingot)
configure_file(${root}/cmake/IngotConfig.cmake.in IngotConfig.cmake @ONLY)
write_basic_package_version_file(IngotConfigVersion.cmake COMPATIBILITY SameMajorVersion ARCH_INDEPENDENT)
install(FILES ${root}/cmake/IngotAddModel.cmake ${PROJECT_BINARY_DIR}/IngotConfig.cmake
              ${PROJECT_BINARY_DIR}/IngotConfigVersion.cmake DESTINATION ${SKBUILD_DATA_DIR}/share/cmake/Ingot)
