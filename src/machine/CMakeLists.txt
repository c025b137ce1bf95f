gridlock_folder(machine VECTORIZED USES gridlock_isa)
target_compile_options(gridlock_machine PRIVATE -fopenmp-simd)
# Its vectors are spelled out, and GCC would only move its masks of lanes into more of them.
set_source_files_properties(port/vector_access.cpp PROPERTIES COMPILE_OPTIONS -fno-tree-slp-vectorize)
