# The CUDA core. Of the toolkit's headers it includes only the driver's.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
gridlock_shared_library(cuda SOURCES ${sources} USES gridlock_core gridlock_cuda_headers)
