gridlock_test(runtime TIER e2e SOURCES runtime_test.cpp USES gridlock_test_support)
target_compile_definitions(runtime_test PRIVATE GRIDLOCK_NVCC="${GRIDLOCK_NVCC}")
