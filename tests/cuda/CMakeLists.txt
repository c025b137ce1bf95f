gridlock_test(cuda TIER unit SOURCES core_test.cpp quarantine_test.cpp USES gridlock_cuda)
