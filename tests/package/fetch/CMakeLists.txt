# Gets Ingot from the git repository at URL, and builds each of PROJECTS with it.
cmake_minimum_required(VERSION 3.24)
project(fetch LANGUAGES C CXX)
enable_testing()

include(FetchContent)
# A compile cache matches relative paths, so the build folder lies where a checkout has its own.
set(INGOT_HOST_BINARY_DIR "${CMAKE_BINARY_DIR}/_deps/ingot-src/build" CACHE PATH "")
FetchContent_Declare(Ingot GIT_REPOSITORY "${URL}" GIT_TAG main)
FetchContent_MakeAvailable(Ingot)

foreach(folder IN LISTS PROJECTS)
  cmake_path(GET folder FILENAME name)
  add_subdirectory("${folder}" ${name})
endforeach()
