# Installation and packages. The runtime and the templates are inside the program, so it is all that a user needs.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_folder ${CMAKE_INSTALL_DATADIR}/cmake/Ingot)

# The build folder is a package too: -DIngot_DIR=build.
set(path_to_executable ingot)
configure_file(cmake/IngotConfig.cmake.in IngotConfig.cmake @ONLY)
configure_file(cmake/IngotAddModel.cmake IngotAddModel.cmake COPYONLY)
write_basic_package_version_file(IngotConfigVersion.cmake COMPATIBILITY SameMajorVersion ARCH_INDEPENDENT)

file(RELATIVE_PATH path_to_executable ${CMAKE_INSTALL_FULL_DATADIR}/cmake/Ingot ${CMAKE_INSTALL_FULL_BINDIR}/ingot)
configure_file(cmake/IngotConfig.cmake.in to_install/IngotConfig.cmake @ONLY)

set(doc_folder ${CMAKE_INSTALL_DATAROOTDIR}/doc/ingot)
install(TARGETS ingot)
install(FILES cmake/IngotAddModel.cmake ${PROJECT_BINARY_DIR}/to_install/IngotConfig.cmake
              ${PROJECT_BINARY_DIR}/IngotConfigVersion.cmake DESTINATION ${package_folder})
install(FILES README.md LICENSE DESTINATION ${doc_folder})
install(DIRECTORY docs DESTINATION ${doc_folder})

set(CPACK_GENERATOR TGZ DEB)
set(CPACK_PACKAGE_NAME ingot)
set(CPACK_PACKAGE_FILE_NAME ingot-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_CONTACT "The Ingot project" CACHE STRING "The maintainer that the .deb names")
set(CPACK_PACKAGE_DESCRIPTION
    "Compiles a TensorFlow, TFLite or ONNX model into a standalone C library with no heap of its own.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# For the C++ back end, and for `ingot run`.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "g++, lld-19")
set(CPACK_PRE_BUILD_SCRIPTS ${PROJECT_SOURCE_DIR}/cmake/Tarball.cmake)
include(CPack)
