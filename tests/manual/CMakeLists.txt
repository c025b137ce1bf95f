gridlock_test(manual TIER e2e SOURCES manual_test.cpp USES gridlock_test_support)
