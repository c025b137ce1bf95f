gridlock_test(ptx TIER unit SOURCES fatbin_test.cpp module_test.cpp USES gridlock_ptx)
