gridlock_folder(machine VECTORIZED USES gridlock_isa)
target_compile_options(gridlock_machine PRIVATE -fopenmp-simd)
# Their vectors are spelled out, and GCC would only move their masks of lanes into more of them.
set_source_files_properties(port/tlb_loads.cpp port/vector_access.cpp
  PROPERTIES COMPILE_OPTIONS -fno-tree-slp-vectorize)
# The files of instructions share their private names, and their time goes to optimizing in any case.
set_target_properties(gridlock_machine PROPERTIES UNITY_BUILD OFF)
