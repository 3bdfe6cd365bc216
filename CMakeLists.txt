cmake_minimum_required(VERSION 3.22)
project(Ingot VERSION 0.1.0 DESCRIPTION "Ahead-of-time compiler for TensorFlow, TFLite and ONNX models" LANGUAGES NONE)

if(NOT PROJECT_IS_TOP_LEVEL)
  include(cmake/Subproject.cmake)
  return()
endif()
enable_language(C CXX)

option(INGOT_BUILD_TESTS "Build Ingot's tests" ON)
option(INGOT_WARNINGS_AS_ERRORS "Fail the build on a compiler warning" OFF)
option(INGOT_FUZZ "Build the libraries with ASan, UBSan and coverage for the fuzzers; needs Clang" OFF)

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
# A compile spends its time in LLVM or the C++ compiler, so more optimisation here would only lengthen the build.
set(CMAKE_CXX_FLAGS_RELEASE "-O1")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

include(cmake/Component.cmake)

add_subdirectory(proto)
add_subdirectory(compiler)
include(cmake/Package.cmake)

if(INGOT_BUILD_TESTS)
  enable_testing()
  add_subdirectory(python)
  add_subdirectory(tests)
endif()
