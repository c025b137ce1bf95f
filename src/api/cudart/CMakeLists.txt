# What the stand-ins for the runtime, the driver and cuBLAS share.
add_library(gridlock_cuda SHARED
  state/allocations.cpp state/call.cpp state/driver.cpp state/error_names.cpp state/graph.cpp
  state/launches.cpp state/modules.cpp state/properties.cpp state/streams.cpp state/transfers.cpp
  versioned.cpp)
target_link_libraries(gridlock_cuda PUBLIC gridlock_core gridlock_cuda_headers)
target_link_options(gridlock_cuda PRIVATE LINKER:-z,nodelete LINKER:-Bsymbolic-functions)

gridlock_stand_in(cudart VERSIONS 13 12 USES gridlock_cuda gridlock_libc_wrappers
  SOURCES add_node_calls.cpp copy_calls.cpp device_calls.cpp graph_calls.cpp launch_calls.cpp
          memory_calls.cpp node_calls.cpp stream_calls.cpp
  REFUSES cudaLaunchCooperativeKernelMultiDevice cudaSetDoubleForDevice cudaSetDoubleForHost
          cudaSignalExternalSemaphoresAsync_v2 cudaThreadGetCacheConfig cudaThreadGetLimit
          cudaThreadSetCacheConfig cudaThreadSetLimit cudaWaitExternalSemaphoresAsync_v2)
target_compile_definitions(gridlock_cudart_calls PRIVATE CUDA_ENABLE_DEPRECATED)
foreach(major 12 13)
  target_sources(gridlock_cudart_${major} PRIVATE changed_calls.cpp)
  target_compile_definitions(gridlock_cudart_${major} PRIVATE GRIDLOCK_CUDART_MAJOR=${major})
endforeach()
target_sources(gridlock_cudart_12 PRIVATE cuda12_calls.cpp)
