gridlock_folder(machine VECTORIZED USES gridlock_isa)
target_compile_options(gridlock_machine PRIVATE -fopenmp-simd)
