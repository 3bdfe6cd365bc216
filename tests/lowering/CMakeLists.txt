ingot_test(lowering ingot_backend ingot_lowering ingot_passes ${CMAKE_DL_LIBS})
# The runtime's headers include ingot.h.
target_include_directories(test_lowering PRIVATE ${PROJECT_SOURCE_DIR}/runtime/include)
# For the kernels that run under an emulator.
target_sources(test_lowering PRIVATE ../backend/toolchains.cpp)
