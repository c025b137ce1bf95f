add_library(conformance_cases STATIC
  case.cpp matrix_cases.cpp operands.cpp recording.cpp scalar_cases.cpp warp_cases.cpp)
target_include_directories(conformance_cases PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_compile_options(conformance_cases PRIVATE -O0)
target_link_libraries(conformance_cases PUBLIC gridlock_ptx xxhash)

gridlock_test(conformance TIER e2e SOURCES conformance_test.cpp programs_test.cpp
  USES conformance_cases gridlock_device gridlock_test_support)

# Needs NVIDIA's driver, so it is built only when asked for.
add_executable(record_conformance EXCLUDE_FROM_ALL record.cpp)
target_link_libraries(record_conformance PRIVATE conformance_cases CUDA::cuda_driver)
set_source_files_properties(conformance_test.cpp PROPERTIES COMPILE_OPTIONS -fopenmp-simd)
