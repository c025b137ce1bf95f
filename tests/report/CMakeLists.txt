gridlock_test(report TIER unit
  SOURCES edits_test.cpp records_test.cpp suppressions_test.cpp writers_test.cpp
  USES gridlock_writers)

find_package(nlohmann_json 3.10 REQUIRED)
gridlock_test(browser TIER e2e
  SOURCES browser_test.cpp
  USES gridlock_test_support nlohmann_json::nlohmann_json)
