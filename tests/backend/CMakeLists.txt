ingot_test(backend ingot_backend)
