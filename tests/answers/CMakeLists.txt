find_package(nlohmann_json 3.10 REQUIRED)
gridlock_test(answers TIER e2e SOURCES answers_test.cpp sarif_test.cpp
  USES gridlock_test_support nlohmann_json::nlohmann_json)
