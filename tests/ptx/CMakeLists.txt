gridlock_test(ptx TIER unit SOURCES bundle_test.cpp fatbin_test.cpp module_test.cpp USES gridlock_ptx)
