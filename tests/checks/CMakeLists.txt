gridlock_test(checks TIER e2e SOURCES checks_test.cpp USES gridlock_test_support)
