gridlock_test(checks SOURCES checks_test.cpp USES gridlock_test_support)
