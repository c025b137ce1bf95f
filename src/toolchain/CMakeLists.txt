find_library(XXHASH_LIBRARY xxhash REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
gridlock_folder(toolchain SOURCES ${sources} USES gridlock_report ${XXHASH_LIBRARY})

add_subdirectory(opencl)
