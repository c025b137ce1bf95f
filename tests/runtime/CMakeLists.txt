gridlock_test(runtime SHARDS 4 SOURCES runtime_test.cpp USES gridlock_test_support)
gridlock_test(device SOURCES device_test.cpp USES gridlock_device)
