find_package(PkgConfig REQUIRED)
pkg_check_modules(libdw REQUIRED IMPORTED_TARGET libdw)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "libc_wrappers.cpp$")
gridlock_folder(host SOURCES ${sources}
  USES gridlock_memory gridlock_report PkgConfig::libdw ${CMAKE_DL_LIBS})

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64")
  find_library(ZYDIS_LIBRARY Zydis REQUIRED)
  target_link_libraries(gridlock_host PRIVATE ${ZYDIS_LIBRARY})
endif()

# The wrappers work only in a library that the program itself links, which the loader searches
# before the C library.
add_library(gridlock_libc_wrappers OBJECT libc_wrappers.cpp)
target_link_libraries(gridlock_libc_wrappers PRIVATE gridlock_options)
