add_library(gridlock_gemm STATIC gemm.cpp product.cpp status.cpp)
target_link_libraries(gridlock_gemm PUBLIC gridlock_driver)

gridlock_stand_in(cublas VERSIONS 13 12 SOURCES context.cpp cublas_calls.cpp lu_calls.cpp xt_calls.cpp
  USES gridlock_gemm)
gridlock_stand_in(cublasLt VERSIONS 13 12 SOURCES cublas_lt_calls.cpp USES gridlock_gemm)

# As NVIDIA's does: Triton looks for cuBLASLt's calls through a handle of cuBLAS.
foreach(version 13 12)
  target_link_options(gridlock_cublas_${version} PRIVATE LINKER:--no-as-needed)
  target_link_libraries(gridlock_cublas_${version} PRIVATE gridlock_cublasLt_${version})
endforeach()
