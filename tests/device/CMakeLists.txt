gridlock_test(device TIER unit SOURCES bookkeeping_test.cpp dispatcher_test.cpp host_threads_test.cpp USES gridlock_device)
