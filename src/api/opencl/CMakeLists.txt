add_library(gridlock_opencl SHARED
  binary.cpp buffer.cpp builds.cpp context.cpp device_info.cpp dispatch.cpp error.cpp event.cpp
  image.cpp image_formats.cpp image_transfers.cpp kernel.cpp maps.cpp object.cpp platform.cpp
  program.cpp queue.cpp ranges.cpp sampler.cpp svm.cpp transfers.cpp)
target_compile_definitions(gridlock_opencl PRIVATE CL_TARGET_OPENCL_VERSION=300
  GRIDLOCK_VERSION="${PROJECT_VERSION}")
target_link_libraries(gridlock_opencl PRIVATE gridlock_options gridlock_core gridlock_opencl_compiler)
target_link_options(gridlock_opencl PRIVATE
  LINKER:--no-undefined LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(gridlock_opencl PROPERTIES INSTALL_RPATH "$ORIGIN")
