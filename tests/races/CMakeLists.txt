gridlock_test(races TIER unit SOURCES happens_before_test.cpp screen_test.cpp line_recorder_test.cpp USES gridlock_check)
