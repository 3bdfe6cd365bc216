# Settings common to all of Ingot's own code.
add_library(ingot_options INTERFACE)
target_include_directories(ingot_options INTERFACE ${PROJECT_SOURCE_DIR})
target_compile_options(ingot_options INTERFACE
  -Wall -Wextra -Wno-missing-field-initializers -Wno-sign-compare $<$<BOOL:${INGOT_WARNINGS_AS_ERRORS}>:-Werror>)
if(INGOT_FUZZ)
  target_compile_options(ingot_options INTERFACE
    -gline-tables-only -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all)
  target_link_options(ingot_options INTERFACE -fsanitize=address,undefined)
endif()

include(${CMAKE_CURRENT_LIST_DIR}/Precompiled.cmake)

# ingot_component(NAME USES...) makes the library ingot_NAME from every source under the current folder.
function(ingot_component name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(ingot_${name} STATIC ${sources})
  target_link_libraries(ingot_${name} PUBLIC ingot_options ${ARGN})
endfunction()
