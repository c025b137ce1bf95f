find_package(OpenCL REQUIRED)

# These two also run on PoCL.
add_executable(nbody ${PROJECT_SOURCE_DIR}/examples/nbody.cpp)
add_executable(stress_opencl ${PROJECT_SOURCE_DIR}/bench/gpu/stress/opencl.cpp)
foreach(program nbody stress_opencl)
  set_target_properties(${program} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  target_compile_options(${program} PRIVATE -O0)
  target_link_libraries(${program} PRIVATE gridlock_options OpenCL::OpenCL)
endforeach()

# gridlock builds the other CUDA programs itself, for sm_90. This one is for sm_75, so that the
# acquire of GPUs without one-way fences is checked too.
add_custom_command(OUTPUT mutants
  COMMAND ${GRIDLOCK_NVCC} -std=c++17 -arch=compute_75 -lineinfo -cudart shared
    -I${PROJECT_SOURCE_DIR}/include -MD -MF mutants.d ${CMAKE_CURRENT_SOURCE_DIR}/mutants.cu -o mutants
  DEPENDS mutants.cu DEPFILE mutants.d VERBATIM)
add_custom_target(library_mutants DEPENDS mutants)

gridlock_test(library TIER libraries SOURCES clean_test.cpp mutation_test.cpp schedule_test.cpp
  USES gridlock_test_support)
target_include_directories(library_test PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_compile_definitions(library_test PRIVATE
  MUTANTS="${CMAKE_CURRENT_BINARY_DIR}/mutants"
  NBODY="$<TARGET_FILE:nbody>" STRESS_OPENCL="$<TARGET_FILE:stress_opencl>")
add_dependencies(library_test library_mutants nbody stress_opencl)
