# For the packages that need nothing installed: the wheel and the tarball.
find_program(INGOT_LLD NAMES ld.lld-19 ld.lld HINTS /usr/lib/llvm-19/bin REQUIRED)

# ingot_find_libraries(RESULT PROGRAM...) finds the shared libraries that they load, but for those of any Linux.
function(ingot_find_libraries result)
  file(GET_RUNTIME_DEPENDENCIES EXECUTABLES ${ARGN} RESOLVED_DEPENDENCIES_VAR libraries
       CONFLICTING_DEPENDENCIES_PREFIX twice
       PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|m|dl|rt|pthread|gcc_s|stdc\\+\\+)\\.so")
  # Where /lib is a link to /usr/lib, a library is found under two paths.
  foreach(name IN LISTS twice_FILENAMES)
    list(GET twice_${name} 0 path)
    list(APPEND libraries ${path})
  endforeach()
  set(${result} ${libraries} PARENT_SCOPE)
endfunction()

# ingot_copy_licences(FOLDER FILE...) copies the notice of each Debian package that holds one of the files.
function(ingot_copy_licences folder)
  foreach(path IN LISTS ARGN)
    file(REAL_PATH ${path} path)
    string(REGEX REPLACE "^/usr" "*" pattern ${path})
    execute_process(COMMAND dpkg-query --search ${pattern} OUTPUT_VARIABLE owner ERROR_QUIET)
    if(owner MATCHES "^([^:]+):")
      file(READ /usr/share/doc/${CMAKE_MATCH_1}/copyright notice)
      file(WRITE "${folder}/${CMAKE_MATCH_1}.txt" "${notice}")
    endif()
  endforeach()
endfunction()
