gridlock_folder(machine VECTORIZED USES gridlock_isa)
target_compile_options(gridlock_machine PRIVATE -fopenmp-simd)
# GCC would pack neighbouring members into vectors, whose loads stall on the members' own stores.
file(GLOB bookkeeping *.cpp interpreter/*.cpp port/*.cpp scheduler/*.cpp)
set_source_files_properties(${bookkeeping} PROPERTIES COMPILE_OPTIONS -fno-tree-slp-vectorize)
# The files of instructions share their private names, and their time goes to optimizing in any case.
set_target_properties(gridlock_machine PROPERTIES UNITY_BUILD OFF)
