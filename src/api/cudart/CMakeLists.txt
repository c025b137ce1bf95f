file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/(changed|cuda12)_calls.cpp$")

# EXPORTS has what some toolkits from CUDA 12.4 to 13 lack.
gridlock_stand_in(cudart VERSIONS 13 12 ERRORS driver_types.h SOURCES ${sources}
  USES gridlock_driver gridlock_cuda_1 gridlock_libc_wrappers
  EXPORTS __cudaLaunchKernel_ptsz cudaGetDriverEntryPointByVersion_ptsz
          cudaLaunchCooperativeKernelMultiDevice cudaMemPrefetchAsync_v2_ptsz
          cudaSetDoubleForDevice cudaSetDoubleForHost cudaSignalExternalSemaphoresAsync_v2_ptsz
          cudaStreamGetCaptureInfo_v2_ptsz cudaStreamGetCaptureInfo_v3_ptsz
          cudaStreamGetDevice_ptsz cudaStreamUpdateCaptureDependencies_v2_ptsz
          cudaThreadGetCacheConfig cudaThreadGetLimit cudaThreadSetCacheConfig cudaThreadSetLimit
          cudaWaitExternalSemaphoresAsync_v2_ptsz)
set_source_files_properties(library_calls.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_compile_definitions(gridlock_cudart_calls PRIVATE CUDA_ENABLE_DEPRECATED)
foreach(major 12 13)
  target_sources(gridlock_cudart_${major} PRIVATE changed_calls.cpp)
  target_compile_definitions(gridlock_cudart_${major} PRIVATE GRIDLOCK_CUDART_MAJOR=${major})
endforeach()
target_sources(gridlock_cudart_12 PRIVATE cuda12_calls.cpp)
