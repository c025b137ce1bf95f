file(GLOB sources CONFIGURE_DEPENDS *.cpp)
gridlock_folder(toolchain SOURCES ${sources} USES gridlock_report)
gridlock_link_system(gridlock_toolchain xxhash)

add_subdirectory(opencl)
