gridlock_test(runtime SHARDS 4 SOURCES runtime_test.cpp USES gridlock_test_support)
target_compile_definitions(runtime_test PRIVATE GRIDLOCK_NVCC="${GRIDLOCK_NVCC}")
gridlock_test(device SOURCES device_test.cpp USES gridlock_device)
