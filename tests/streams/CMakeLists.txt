gridlock_test(streams TIER unit SOURCES host_history_test.cpp host_races_test.cpp
  long_history_test.cpp stream_races_test.cpp USES gridlock_check)
