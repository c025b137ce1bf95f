gridlock_test(ptx SOURCES fatbin_test.cpp module_test.cpp USES gridlock_ptx)
