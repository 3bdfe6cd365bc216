add_test(NAME python COMMAND /usr/bin/python3 -B -W error ${CMAKE_CURRENT_SOURCE_DIR}/package_test.py)
set_tests_properties(python PROPERTIES ENVIRONMENT PYTHONPATH=${PROJECT_BINARY_DIR}/python)
