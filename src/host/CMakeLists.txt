file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "libc_wrappers.cpp$")
gridlock_folder(host SOURCES ${sources} USES gridlock_memory gridlock_report ${CMAKE_DL_LIBS})
gridlock_link_system(gridlock_host dw elf)

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64")
  gridlock_link_system(gridlock_host Zydis)
endif()

# The wrappers work only in a library that the program itself links, which the loader searches
# before the C library.
add_library(gridlock_libc_wrappers OBJECT libc_wrappers.cpp)
target_link_libraries(gridlock_libc_wrappers PRIVATE gridlock_options)
