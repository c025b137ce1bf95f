gridlock_test(packaging TIER e2e SOURCES packaging_test.cpp USES gridlock_test_support)
target_compile_definitions(packaging_test PRIVATE
  CMAKE="${CMAKE_COMMAND}" CTEST="${CMAKE_CTEST_COMMAND}" NVCC="${GRIDLOCK_NVCC}")
