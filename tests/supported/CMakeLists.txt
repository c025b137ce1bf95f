gridlock_test(supported TIER e2e SOURCES limits_test.cpp supported_test.cpp
  USES gridlock_device gridlock_test_support)
target_compile_definitions(supported_test PRIVATE
  GRIDLOCK_NM="${CMAKE_NM}" GRIDLOCK_STAND_INS="${CMAKE_LIBRARY_OUTPUT_DIRECTORY}")
