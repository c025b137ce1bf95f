cmake_minimum_required(VERSION 3.22)
project(sample LANGUAGES CUDA)

find_package(gridlock REQUIRED)
enable_testing()

foreach(name faulty correct)
  add_executable(${name} reverse.cu)
  target_link_libraries(${name} PRIVATE gridlock::gridlock)
  gridlock_add_test(${name} OPTIONS --gpu ampere ARGS 64)
endforeach()
target_compile_definitions(correct PRIVATE WITH_BARRIER)
