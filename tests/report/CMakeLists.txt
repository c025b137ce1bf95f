gridlock_test(report
  SOURCES edits_test.cpp records_test.cpp suppressions_test.cpp writers_test.cpp
  USES gridlock_writers)
