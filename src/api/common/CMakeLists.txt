# libgridlock.so: the platform of a checked process, under all the stand-in libraries.
add_library(gridlock_core SHARED call.cpp exports.cpp failed_calls.cpp process.cpp)
set_target_properties(gridlock_core PROPERTIES OUTPUT_NAME gridlock)
target_link_libraries(gridlock_core
  PUBLIC gridlock_options
  PRIVATE -Wl,--whole-archive gridlock_device gridlock_host gridlock_ptx gridlock_report
          -Wl,--no-whole-archive)
target_link_options(gridlock_core PRIVATE
  LINKER:-z,nodelete LINKER:-Bsymbolic-functions LINKER:--wrap=__cxa_atexit)
