gridlock_test(builds TIER e2e SOURCES default_builds_test.cpp run_time_test.cpp
  USES gridlock_test_support)
target_compile_definitions(builds_test PRIVATE GRIDLOCK_NVCC="${GRIDLOCK_NVCC}")
