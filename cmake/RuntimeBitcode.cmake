# The runtime as LLVM bitcode, for the LLVM back end: one file for the core and for each file of kernels, per ABI.
find_program(INGOT_CLANG NAMES clang++-19 clang++ HINTS /usr/lib/llvm-19/bin REQUIRED
             DOC "Clang, no newer than the LLVM library")

set(target_table ${PROJECT_SOURCE_DIR}/compiler/target/table.inc)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${target_table})
file(STRINGS ${target_table} abi_rows REGEX "^INGOT_ABI")
set(all_abis "")
foreach(row IN LISTS abi_rows)
  string(REGEX MATCH [["([^"]+)", "([^"]*)"]] match "${row}")
  list(APPEND all_abis ${CMAKE_MATCH_1})
  separate_arguments(abi_flags_${CMAKE_MATCH_1} UNIX_COMMAND "${CMAKE_MATCH_2}")
endforeach()

if(CMAKE_BUILD_TYPE STREQUAL "Dev")
  set(default_abis ${CMAKE_SYSTEM_PROCESSOR}-linux-gnu)
else()
  set(default_abis all)
endif()
set(INGOT_LLVM_TARGETS ${default_abis} CACHE STRING "The triples that --backend llvm supports, or all")

# Sets `result` to the bitcode's names and files, as ingot_embed takes them.
function(ingot_runtime_bitcode result)
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/bitcode)
  set(kernel_list ${PROJECT_SOURCE_DIR}/runtime/kernels/list.inc)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${kernel_list})

  set(units core)
  set(source_core "#include \"runtime/core.h\"\n")
  file(STRINGS ${kernel_list} lines REGEX "^INGOT_KERNEL")
  foreach(line IN LISTS lines)
    string(REGEX MATCH "\\(([a-z0-9_]+), *([A-Za-z0-9_]+)\\)" match "${line}")
    set(unit kernels_${CMAKE_MATCH_1})
    if(NOT unit IN_LIST units)
      list(APPEND units ${unit})
      set(source_${unit} "#include \"runtime/kernel_entry.h\"\n#include \"runtime/kernels/${CMAKE_MATCH_1}.h\"\n")
    endif()
    string(APPEND source_${unit} "INGOT_KERNEL_ENTRY(${CMAKE_MATCH_2})\n")
  endforeach()

  set(abis ${INGOT_LLVM_TARGETS})
  if(abis STREQUAL "all")
    set(abis ${all_abis})
  endif()
  set(pairs "")
  foreach(unit IN LISTS units)
    file(CONFIGURE OUTPUT ${folder}/${unit}.cpp CONTENT "${source_${unit}}" @ONLY)
    foreach(abi IN LISTS abis)
      set(flags -fPIC -O2 ${abi_flags_${abi}})
      if(unit STREQUAL "core")
        list(APPEND flags -fno-unroll-loops -fno-vectorize -fno-slp-vectorize)
        list(TRANSFORM flags REPLACE "^-Os$" "-Oz")
      endif()
      set(output ${folder}/${unit}.${abi}.bc)
      add_custom_command(OUTPUT ${output}
        COMMAND ${CMAKE_CXX_COMPILER_LAUNCHER} ${INGOT_CLANG} --target=${abi} ${flags} -std=c++17 -nostdlibinc
                -fno-exceptions -fno-rtti -fno-threadsafe-statics -fno-stack-protector -fno-math-errno -ffp-contract=off
                -fno-ident -DINGOT_BITCODE -I${PROJECT_SOURCE_DIR} -I${PROJECT_SOURCE_DIR}/runtime/include
                -MD -MF ${output}.d -emit-llvm -c bitcode/${unit}.cpp -o ${output}
        DEPENDS ${folder}/${unit}.cpp
        DEPFILE ${output}.d
        COMMENT "Building the runtime's ${unit} for ${abi}"
        VERBATIM)
      list(APPEND pairs bitcode/${abi}/${unit} ${output})
    endforeach()
  endforeach()
  set(${result} ${pairs} PARENT_SCOPE)
endfunction()
