gridlock_folder(arithmetic VECTORIZED
  SOURCES approximate.cpp arithmetic.cpp bits.cpp carry.cpp compare.cpp convert.cpp float.cpp
          fragment.cpp half.cpp integer.cpp lanewise.cpp matrix.cpp matrix_memory.cpp move.cpp
          rounding.cpp video.cpp
  USES gridlock_ptx)
target_compile_options(gridlock_arithmetic PUBLIC -fopenmp-simd)
