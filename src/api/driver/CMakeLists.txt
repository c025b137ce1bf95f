# The process's one cuda::Driver, which the stand-ins for the driver, the runtime and cuBLAS share.
gridlock_shared_library(driver SOURCES current.cpp USES gridlock_cuda)

# A toolkit from wheels has no driver library, not even a stub.
file(GLOB calls CONFIGURE_DEPENDS *_calls.cpp)
gridlock_stand_in(cuda VERSIONS 1 UNVERSIONED TYPEDEFS cudaTypedefs.h ERRORS cuda.h
  SOURCES call.cpp entry_points.cpp nodes.cpp ${calls} USES gridlock_driver gridlock_libc_wrappers)
target_compile_definitions(gridlock_cuda_calls PRIVATE CUDA_ENABLE_DEPRECATED)
