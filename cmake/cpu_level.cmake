# The model GPU runs a warp as vectors, and wants AVX2 and FMA (x86-64-v3). A source build uses them
# if this machine has them. A portable build has libgridlock.so both ways, and the loader picks the
# one in glibc-hwcaps/x86-64-v3 where the CPU can run it.
option(GRIDLOCK_PORTABLE "Build for every CPU of this architecture, as a package must" OFF)

if(NOT CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64")
  return()
endif()

if(NOT GRIDLOCK_PORTABLE)
  include(CheckCXXSourceRuns)
  check_cxx_source_runs([[
    int main() {
      return !(__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
               __builtin_cpu_supports("bmi2"));
    }]] GRIDLOCK_X86_64_V3)
  return()
endif()

set(GRIDLOCK_X86_64_V3 OFF)
include(ExternalProject)
set(v3_build ${PROJECT_BINARY_DIR}/x86-64-v3)
ExternalProject_Add(gridlock_x86_64_v3
  SOURCE_DIR ${PROJECT_SOURCE_DIR}
  BINARY_DIR ${v3_build}
  CMAKE_ARGS
    -DGRIDLOCK_X86_64_V3=ON -DGRIDLOCK_BUILD_TESTS=OFF
    -DCMAKE_BUILD_TYPE=${CMAKE_BUILD_TYPE}
    -DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER}
    -DCMAKE_CXX_COMPILER_LAUNCHER=${CMAKE_CXX_COMPILER_LAUNCHER}
    -DCMAKE_CXX_FLAGS=${CMAKE_CXX_FLAGS}
    -DCMAKE_CXX_FLAGS_RELEASE=${CMAKE_CXX_FLAGS_RELEASE}
    -DCMAKE_SKIP_RPATH=ON
    -DCUDAToolkit_ROOT=${CUDAToolkit_BIN_DIR}/..
    -DGRIDLOCK_WERROR=${GRIDLOCK_WERROR}
  BUILD_COMMAND ${CMAKE_COMMAND} --build . --target gridlock_core
  BUILD_ALWAYS ON
  INSTALL_COMMAND "")
install(FILES ${v3_build}/lib/gridlock/libgridlock.so
  DESTINATION lib/gridlock/glibc-hwcaps/x86-64-v3)
