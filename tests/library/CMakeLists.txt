find_package(OpenCL REQUIRED)

# gridlock builds the CUDA programs itself. These two also run on PoCL.
add_executable(nbody ${PROJECT_SOURCE_DIR}/examples/nbody.cpp)
add_executable(stress_opencl ${PROJECT_SOURCE_DIR}/bench/gpu/stress/opencl.cpp)
foreach(program nbody stress_opencl)
  set_target_properties(${program} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  target_compile_options(${program} PRIVATE -O0)
  target_link_libraries(${program} PRIVATE gridlock_options OpenCL::OpenCL)
endforeach()

gridlock_test(library SOURCES clean_test.cpp mutation_test.cpp schedule_test.cpp
  USES gridlock_test_support)
target_include_directories(library_test PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_compile_definitions(library_test PRIVATE
  NBODY="$<TARGET_FILE:nbody>" STRESS_OPENCL="$<TARGET_FILE:stress_opencl>")
add_dependencies(library_test nbody stress_opencl)
