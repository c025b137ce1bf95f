find_package(PkgConfig REQUIRED)
pkg_check_modules(highway REQUIRED IMPORTED_TARGET GLOBAL libhwy>=1.0.3)

gridlock_folder(isa USES gridlock_memory gridlock_ptx gridlock_report PkgConfig::highway)
set_source_files_properties(vectors.cpp PROPERTIES COMPILE_OPTIONS -O3)
