ingot_test(lowering ingot_backend ingot_lowering ingot_passes ${CMAKE_DL_LIBS})
