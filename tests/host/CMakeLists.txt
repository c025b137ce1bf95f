gridlock_test(host TIER unit SOURCES threads_test.cpp USES gridlock_host)
