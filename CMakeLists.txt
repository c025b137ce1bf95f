cmake_minimum_required(VERSION 3.22)
project(gridlock VERSION 0.1.0 LANGUAGES CXX
  DESCRIPTION "Finds races, hangs and memory faults in CUDA and OpenCL programs, with no GPU")

option(GRIDLOCK_BUILD_CHECKER "Build the checker, and not only the library" ${PROJECT_IS_TOP_LEVEL})
option(GRIDLOCK_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})

# The library of GPU primitives: headers only.
add_library(gridlock_library INTERFACE)
add_library(gridlock::gridlock ALIAS gridlock_library)
set_target_properties(gridlock_library PROPERTIES EXPORT_NAME gridlock)
target_include_directories(gridlock_library INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
target_compile_features(gridlock_library INTERFACE cxx_std_17 cuda_std_17)
include(cmake/gridlock_add_test.cmake)

if(GRIDLOCK_BUILD_CHECKER)
  set(CMAKE_CXX_STANDARD 20)
  set(CMAKE_CXX_STANDARD_REQUIRED ON)
  set(CMAKE_CXX_EXTENSIONS OFF)
  set(CMAKE_POSITION_INDEPENDENT_CODE ON)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/gridlock)
  set(CMAKE_INSTALL_RPATH $ORIGIN)

  if(SKBUILD)
    include(cmake/wheel.cmake)
  endif()
  find_package(fmt REQUIRED)
  find_package(Threads REQUIRED)
  include(cmake/toolkit.cmake)
  include(cmake/sanitizers.cmake)
  include(cmake/targets.cmake)

  foreach(folder base report toolchain ptx memory isa machine check run diagnose wording host device api cli)
    add_subdirectory(src/${folder})
  endforeach()
  add_executable(gridlock::command ALIAS gridlock)
  # The command is of no use without the libraries that it puts under a program.
  gridlock_shared_libraries(src/api GRIDLOCK_API_LIBRARIES)
  add_dependencies(gridlock gridlock_redirect ${GRIDLOCK_API_LIBRARIES})
  add_subdirectory(python)

  if(GRIDLOCK_BUILD_TESTS)
    find_package(GTest REQUIRED)
    enable_testing()
    include(GoogleTest)
    add_subdirectory(tests)
  endif()
endif()

if(PROJECT_IS_TOP_LEVEL)
  include(cmake/install.cmake)
endif()
