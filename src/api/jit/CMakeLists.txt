# Wrappers of NVIDIA's own NVRTC and nvJitLink, to which cli/redirect binds a program's calls.
gridlock_shared_library(jit SOURCES nvjitlink.cpp nvrtc.cpp USES gridlock_cuda ${CMAKE_DL_LIBS})
