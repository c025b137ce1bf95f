find_path(GRIDLOCK_HIGHWAY_INCLUDE hwy/highway.h REQUIRED)

gridlock_folder(isa USES gridlock_memory gridlock_ptx gridlock_report)
target_include_directories(gridlock_isa SYSTEM PUBLIC ${GRIDLOCK_HIGHWAY_INCLUDE})
set_source_files_properties(vectors.cpp PROPERTIES COMPILE_OPTIONS -O3)
