gridlock_folder(ptx USES gridlock_report)
gridlock_link_system(gridlock_ptx zstd lz4)
# Every check starts by scanning the program's PTX, which is megabytes with Thrust.
set_source_files_properties(lexer.cpp PROPERTIES COMPILE_OPTIONS -O2)
