# Most of the time of compiling a source goes on the standard headers, so Clang precompiles them.
#
# CMake's own precompiled headers hold the build folder's path, which would keep a compile cache from sharing objects
# between checkouts. These name no file of ours. A target with the property INGOT_UNOPTIMIZED is compiled with -O0,
# and gets a header built for that.
set(unoptimized $<BOOL:$<TARGET_PROPERTY:INGOT_UNOPTIMIZED>>)
target_compile_options(ingot_options INTERFACE $<${unoptimized}:-O0>)
if(NOT CMAKE_CXX_COMPILER_ID STREQUAL "Clang" OR CMAKE_DISABLE_PRECOMPILE_HEADERS OR CMAKE_CONFIGURATION_TYPES
   OR INGOT_FUZZ)
  return()
endif()

function(ingot_precompile name extra_flags)
  string(TOUPPER "${CMAKE_BUILD_TYPE}" type)
  separate_arguments(flags NATIVE_COMMAND "${CMAKE_CXX_FLAGS} ${CMAKE_CXX_FLAGS_${type}} ${extra_flags}")
  list(TRANSFORM ARGN PREPEND "--include=")
  set(output ${PROJECT_BINARY_DIR}/${name}.pch)
  add_custom_command(OUTPUT ${output}
    COMMAND ${CMAKE_CXX_COMPILER} -std=c++${CMAKE_CXX_STANDARD} ${flags} ${ARGN} -fpch-instantiate-templates
            -Xclang -fno-pch-timestamp -MD -MF ${output}.d -x c++-header /dev/null -o ${output}
    DEPFILE ${output}.d
    COMMENT "Precompiling the standard headers, ${name}"
    VERBATIM)
  add_custom_target(ingot_${name}_headers DEPENDS ${output})
  add_dependencies(ingot_options ingot_${name}_headers)
endfunction()

set(headers algorithm array bit cmath concepts cstdint deque functional map memory numeric optional set span stdexcept
            string string_view unordered_map unordered_set utility variant vector)
ingot_precompile(optimized "" ${headers})
ingot_precompile(unoptimized -O0 ${headers} chrono ostream random sstream)
# These headers were built neither as a module's position-independent code nor with sanitizers.
set(is_other $<OR:$<STREQUAL:$<TARGET_PROPERTY:TYPE>,MODULE_LIBRARY>,$<BOOL:$<TARGET_PROPERTY:INGOT_SANITIZED>>>)
set(suits $<AND:$<COMPILE_LANGUAGE:CXX>,$<NOT:${is_other}>>)
target_compile_options(ingot_options INTERFACE
  "$<${suits}:SHELL:-include-pch \"${PROJECT_BINARY_DIR}/$<${unoptimized}:un>optimized.pch\">")
