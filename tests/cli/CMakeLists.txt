gridlock_test(cli TIER e2e
  SOURCES builds_test.cpp check_test.cpp commands_test.cpp faults_test.cpp
  USES gridlock_test_support)
target_compile_definitions(cli_test PRIVATE GRIDLOCK_NVCC="${GRIDLOCK_NVCC}")
