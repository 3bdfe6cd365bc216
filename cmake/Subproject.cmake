# Ingot inside another project, through FetchContent or add_subdirectory. It is built as a project of its own: it must
# run on this machine even in a cross build, and neither project should see the other's flags, packages and targets.
include(ExternalProject)
include(ProcessorCount)

set(INGOT_EXECUTABLE "" CACHE FILEPATH "An ingot program to use, instead of building one")
set(INGOT_HOST_CMAKE_ARGS "" CACHE STRING "CMake options for building Ingot itself")
set(INGOT_HOST_BINARY_DIR "${PROJECT_BINARY_DIR}/host" CACHE PATH "Where Ingot itself is built")

set(executable "${INGOT_EXECUTABLE}")
if(NOT executable)
  set(executable "${INGOT_HOST_BINARY_DIR}/ingot")
  set(environment --unset=CFLAGS --unset=CXXFLAGS --unset=LDFLAGS --unset=CMAKE_TOOLCHAIN_FILE)
  if(CMAKE_CROSSCOMPILING)
    list(APPEND environment --unset=CC --unset=CXX)
  endif()
  string(REGEX REPLACE " Multi-Config$" "" generator "${CMAKE_GENERATOR}")
  ProcessorCount(jobs)
  ExternalProject_Add(ingot_host_build
    SOURCE_DIR "${PROJECT_SOURCE_DIR}"
    BINARY_DIR "${INGOT_HOST_BINARY_DIR}"
    CONFIGURE_COMMAND "${CMAKE_COMMAND}" -E env ${environment} "${CMAKE_COMMAND}" -S <SOURCE_DIR> -B <BINARY_DIR>
                      -G "${generator}" "-DCMAKE_MAKE_PROGRAM=${CMAKE_MAKE_PROGRAM}" -DCMAKE_BUILD_TYPE=Release
                      -DINGOT_BUILD_TESTS=OFF ${INGOT_HOST_CMAKE_ARGS}
    BUILD_COMMAND "${CMAKE_COMMAND}" --build <BINARY_DIR> --target ingot --parallel ${jobs}
    BUILD_ALWAYS ON
    BUILD_BYPRODUCTS "${executable}"
    INSTALL_COMMAND ""
    USES_TERMINAL_BUILD ON)
endif()

set_property(GLOBAL PROPERTY INGOT_EXECUTABLE "${executable}")
add_executable(Ingot::ingot IMPORTED GLOBAL)
set_target_properties(Ingot::ingot PROPERTIES IMPORTED_LOCATION "${executable}")
if(TARGET ingot_host_build)
  add_dependencies(Ingot::ingot ingot_host_build)
endif()
include("${CMAKE_CURRENT_LIST_DIR}/IngotAddModel.cmake")

# A later find_package(Ingot) then finds this one. CMake has such a folder since 3.24.
if(CMAKE_FIND_PACKAGE_REDIRECTS_DIR)
  include(CMakePackageConfigHelpers)
  file(TOUCH "${CMAKE_FIND_PACKAGE_REDIRECTS_DIR}/ingot-config.cmake")
  write_basic_package_version_file("${CMAKE_FIND_PACKAGE_REDIRECTS_DIR}/ingot-config-version.cmake"
                                   COMPATIBILITY SameMajorVersion ARCH_INDEPENDENT)
endif()
