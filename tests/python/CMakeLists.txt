set(environment ${PROJECT_BINARY_DIR}/python-packages)
add_test(NAME python.InstallsItsPackages COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/install ${environment})
set_tests_properties(python.InstallsItsPackages PROPERTIES LABELS python FIXTURES_SETUP packages)

gridlock_test(python TIER python FIXTURE packages SOURCES python_test.cpp USES gridlock_test_support)
target_compile_definitions(python_test PRIVATE GRIDLOCK_PYTHON_BIN="${environment}/bin")
