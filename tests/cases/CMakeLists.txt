gridlock_test(cases SHARDS 4 SOURCES cases_test.cpp USES gridlock_test_support)
