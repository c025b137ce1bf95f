find_package(PkgConfig REQUIRED)
pkg_check_modules(compression REQUIRED IMPORTED_TARGET GLOBAL libzstd liblz4)

gridlock_folder(ptx USES gridlock_report PkgConfig::compression)
# Every check starts by scanning the program's PTX, which is megabytes with Thrust.
set_source_files_properties(lexer.cpp PROPERTIES COMPILE_OPTIONS -O2)
