gridlock_test(opencl_compiler TIER e2e SOURCES compiler_test.cpp USES gridlock_opencl_compiler gridlock_ptx)

# Two ordinary hosts, which the tests below run under gridlock.
find_package(OpenCL REQUIRED)
add_executable(opencl_c_host commands_test.cpp error_codes_test.cpp faulty_test.cpp images_test.cpp
  kernels_test.cpp)
target_include_directories(opencl_c_host PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_compile_definitions(opencl_c_host PRIVATE CL_TARGET_OPENCL_VERSION=300)
target_link_libraries(opencl_c_host PRIVATE GTest::gmock_main)
add_executable(opencl_cpp_host cpp_host.cpp)
foreach(host opencl_c_host opencl_cpp_host)
  set_target_properties(${host} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  target_compile_options(${host} PRIVATE -O0 -g1)
  target_link_libraries(${host} PRIVATE gridlock_options OpenCL::OpenCL)
endforeach()

gridlock_test(opencl TIER e2e SOURCES findings_test.cpp hosts_test.cpp USES gridlock_test_support)
target_compile_definitions(opencl_test PRIVATE
  GRIDLOCK_C_HOST="$<TARGET_FILE:opencl_c_host>" GRIDLOCK_CPP_HOST="$<TARGET_FILE:opencl_cpp_host>")
add_dependencies(opencl_test gridlock_opencl opencl_c_host opencl_cpp_host)
