# `gridlock check` puts this folder on the PYTHONPATH of the program.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.py)
foreach(source ${sources})
  configure_file(${source} ${PROJECT_BINARY_DIR}/lib/gridlock/python/${source} COPYONLY)
  cmake_path(GET source PARENT_PATH folder)
  install(FILES ${source} DESTINATION lib/gridlock/python/${folder})
endforeach()
