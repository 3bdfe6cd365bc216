include(${PROJECT_SOURCE_DIR}/cmake/Embed.cmake)
include(${PROJECT_SOURCE_DIR}/cmake/HostParts.cmake)
include(${PROJECT_SOURCE_DIR}/cmake/RuntimeBitcode.cmake)

# Only LLVM's C interface is used: it is quick to compile, and its CMake package is not needed.
find_program(INGOT_LLVM_CONFIG NAMES llvm-config-19 llvm-config HINTS /usr/lib/llvm-19/bin REQUIRED)
execute_process(COMMAND ${INGOT_LLVM_CONFIG} --version --includedir --libdir
                OUTPUT_VARIABLE llvm OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
string(REPLACE "\n" ";" llvm "${llvm}")
list(POP_FRONT llvm llvm_version llvm_headers llvm_libraries)
set(llvm_headers ${llvm_headers} PARENT_SCOPE)
if(llvm_version VERSION_LESS 19)
  message(FATAL_ERROR "Ingot needs LLVM 19, but ${INGOT_LLVM_CONFIG} is ${llvm_version}. Install llvm-19-dev.")
endif()
find_library(INGOT_LLVM_LIBRARY NAMES LLVM-19 LLVM HINTS ${llvm_libraries} REQUIRED)

find_package(Threads REQUIRED)
ingot_component(backend ingot_loop_ir ${INGOT_LLVM_LIBRARY} Threads::Threads)
target_include_directories(ingot_backend SYSTEM PRIVATE ${llvm_headers})
target_include_directories(ingot_backend PRIVATE ${PROJECT_SOURCE_DIR}/runtime/include)

set_source_files_properties(shared_library.cpp PROPERTIES COMPILE_DEFINITIONS INGOT_LLD="${INGOT_LLD}")

ingot_runtime_bitcode(embedded)
ingot_host_parts(host_parts)
list(APPEND embedded ${host_parts})
file(GLOB_RECURSE texts CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
     ${PROJECT_SOURCE_DIR}/runtime/* ${PROJECT_SOURCE_DIR}/templates/*)
foreach(text IN LISTS texts)
  list(APPEND embedded ${text} ${PROJECT_SOURCE_DIR}/${text})
endforeach()
ingot_embed(${CMAKE_CURRENT_BINARY_DIR}/embedded_files.cpp ingot_embedded_files ${embedded})
target_sources(ingot_backend PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/embedded_files.cpp)
