gridlock_test(host TIER unit SOURCES page_guard_test.cpp redirection_test.cpp threads_test.cpp
  USES gridlock_host)
