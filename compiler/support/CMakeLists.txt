find_package(fmt REQUIRED)
find_package(ICU REQUIRED COMPONENTS uc)
# libzip's own CMake package insists on its command-line tools, which Debian packs apart.
find_library(INGOT_ZIP_LIBRARY zip REQUIRED)
find_path(INGOT_ZIP_INCLUDE_DIR zip.h REQUIRED)

ingot_component(support fmt::fmt ${INGOT_ZIP_LIBRARY})
target_include_directories(ingot_support SYSTEM PRIVATE ${INGOT_ZIP_INCLUDE_DIR})
target_link_libraries(ingot_support PRIVATE ICU::uc)
