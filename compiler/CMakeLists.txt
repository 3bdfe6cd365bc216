# In dependency order: a folder uses only those above it.
add_subdirectory(support)
add_subdirectory(ir)
add_subdirectory(interpreter)
add_subdirectory(passes)
add_subdirectory(frontend/load)
add_subdirectory(frontend)
add_subdirectory(backend)
add_subdirectory(driver)
