find_library(XXHASH_LIBRARY xxhash REQUIRED)

gridlock_folder(toolchain
  SOURCES build_line.cpp cache.cpp compilers.cpp process.cpp program_builder.cpp
  USES gridlock_report ${XXHASH_LIBRARY})

add_subdirectory(opencl)
