gridlock_folder(check VECTORIZED USES gridlock_machine)

# The list that check.h promises.
file(GLOB checks CONFIGURE_DEPENDS */*_check.cpp)
list(TRANSFORM checks REPLACE ".*/(.*)\\.cpp" "GRIDLOCK_CHECK(\\1)")
list(JOIN checks "\n" checks)
file(CONFIGURE OUTPUT listed/checks.inc CONTENT "@checks@\n" @ONLY)
set_source_files_properties(check.cpp
  PROPERTIES INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR}/listed)
