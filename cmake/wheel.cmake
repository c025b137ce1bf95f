# For `pip install`: the build finds its libraries without root, and the wheel carries them.
set(unpacked ${PROJECT_BINARY_DIR}/unpacked)
find_program(GRIDLOCK_APT apt-get)
if(GRIDLOCK_APT)
  execute_process(COMMAND bash ${PROJECT_SOURCE_DIR}/packaging/wheel/unpack-libraries ${unpacked}
    COMMAND_ERROR_IS_FATAL ANY)
  list(PREPEND CMAKE_PREFIX_PATH ${unpacked}/usr)
  include_directories(SYSTEM ${unpacked}/usr/include)
endif()

# NVIDIA's wheels, which pyproject.toml asks for. They lack the name that CMake looks for.
execute_process(COMMAND ${Python_EXECUTABLE} -c "import nvidia.cu13 as p; print(p.__path__[0], end='')"
  OUTPUT_VARIABLE CUDAToolkit_ROOT COMMAND_ERROR_IS_FATAL ANY)
set(CUDA_CUDART ${CUDAToolkit_ROOT}/lib/libcudart.so.13 CACHE FILEPATH "")
set(CUDA_cudart_LIBRARY ${CUDA_CUDART} CACHE FILEPATH "")

# A library beside the stand-ins would replace the program's own, so these have their own folder.
# An RPATH, unlike a RUNPATH, also serves the libraries that they need.
set(CMAKE_INSTALL_RPATH $ORIGIN $ORIGIN/carried $ORIGIN/../lib/gridlock/carried)
set(library_folder ${unpacked}/usr/lib/${CMAKE_LIBRARY_ARCHITECTURE})
add_link_options(LINKER:--disable-new-dtags LINKER:-rpath-link,${library_folder})
find_library(GRIDLOCK_OPENBLAS libopenblas.so.0 PATH_SUFFIXES openblas-pthread REQUIRED)

configure_file(${CMAKE_CURRENT_LIST_DIR}/carry_libraries.cmake.in carry_libraries.cmake @ONLY)
install(SCRIPT ${PROJECT_BINARY_DIR}/carry_libraries.cmake)
