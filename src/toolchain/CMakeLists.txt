find_library(XXHASH_LIBRARY xxhash REQUIRED)

gridlock_folder(toolchain
  SOURCES cache.cpp process.cpp
  USES gridlock_report ${XXHASH_LIBRARY})

add_subdirectory(opencl)
