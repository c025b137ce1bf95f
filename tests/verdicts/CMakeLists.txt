gridlock_test(verdicts TIER e2e
  SOURCES children_test.cpp endless_test.cpp faults_test.cpp targets_test.cpp
  USES gridlock_test_support)
target_compile_definitions(verdicts_test PRIVATE GRIDLOCK_NVCC="${GRIDLOCK_NVCC}")
