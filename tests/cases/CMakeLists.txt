gridlock_test(cases TIER e2e SOURCES cases_test.cpp USES gridlock_test_support)
