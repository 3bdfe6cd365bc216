# What lets `ingot` link and run a library of the LLVM back end on a machine that has no C compiler.
include(${CMAKE_CURRENT_LIST_DIR}/Bundle.cmake)

# Sets `result` to their names and files, as ingot_embed takes them.
function(ingot_host_parts result)
  set(templates ${PROJECT_SOURCE_DIR}/templates)
  set(include ${PROJECT_SOURCE_DIR}/runtime/include)
  set(compile ${CMAKE_C_COMPILER} -O2 -I${include})
  set(runner ${CMAKE_CURRENT_BINARY_DIR}/runner)
  add_custom_command(OUTPUT ${runner}
    COMMAND ${compile} -DLOADS_LIBRARY -DWITH_THREADS -DWITH_WEIGHTS_FILE -pthread -s ${templates}/runner.c -ldl -o ${runner}
    DEPENDS ${templates}/runner.c ${include}/ingot.h ${include}/ingot_threads.h VERBATIM)
  set(options ${CMAKE_CURRENT_BINARY_DIR}/default_options.o)
  add_custom_command(OUTPUT ${options}
    COMMAND ${compile} -fPIC -fvisibility=hidden -DDEFAULT_OPTIONS=ingot_default_options
            -c ${templates}/default_options.c -o ${options}
    DEPENDS ${templates}/default_options.c ${include}/ingot.h VERBATIM)
  set(${result} host/runner ${runner} host/default_options.o ${options} PARENT_SCOPE)
endfunction()
