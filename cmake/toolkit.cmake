# On a machine with no CUDA toolkit, scripts/setup has put one here. Every build folder uses it, and
# gets a link to it, which is where the command looks.
set(own_toolkit ${PROJECT_SOURCE_DIR}/build/cuda)
if(NOT DEFINED CUDAToolkit_ROOT AND EXISTS ${own_toolkit})
  set(CUDAToolkit_ROOT ${own_toolkit})
  if(NOT EXISTS ${PROJECT_BINARY_DIR}/cuda)
    file(CREATE_LINK ${own_toolkit} ${PROJECT_BINARY_DIR}/cuda SYMBOLIC)
  endif()
endif()

find_package(CUDAToolkit 12.4 REQUIRED)
set(GRIDLOCK_NVCC ${CUDAToolkit_NVCC_EXECUTABLE})
