# The OpenCL C texts are part of the library, so that there is nothing more to install or find.
function(read_opencl_files variable)
  set(all "")
  foreach(name ${ARGN})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS builtins/${name}.cl)
    file(READ builtins/${name}.cl text)
    string(APPEND all "${text}")
  endforeach()
  set(${variable} "${all}" PARENT_SCOPE)
endfunction()

read_opencl_files(PRELUDE prelude)
read_opencl_files(BUILTINS common work_items fences atomics async_copies collectives images math
  corrections bounds)
configure_file(builtins.cpp.in builtins.cpp @ONLY)

gridlock_folder(opencl_compiler
  SOURCES compiler.cpp component_stores.cpp inlined_lines.cpp ir_line.cpp libclc_tables.cpp
          member_bounds.cpp options.cpp signatures.cpp tools.cpp
          ${CMAKE_CURRENT_BINARY_DIR}/builtins.cpp
  USES gridlock_toolchain)
