gridlock_test(checks TIER e2e SOURCES checks_test.cpp USES gridlock_test_support)
target_compile_definitions(checks_test PRIVATE GRIDLOCK_NVCC="${GRIDLOCK_NVCC}")
