# libgridlock.so: the one device of a checked process, under all the stand-in libraries.
add_library(gridlock_core SHARED ignored_errors.cpp process.cpp)
set_target_properties(gridlock_core PROPERTIES OUTPUT_NAME gridlock)
target_link_libraries(gridlock_core
  PUBLIC gridlock_options
  PRIVATE -Wl,--whole-archive gridlock_device gridlock_host gridlock_ptx gridlock_report
          -Wl,--no-whole-archive)
target_link_options(gridlock_core PRIVATE
  LINKER:-z,nodelete LINKER:-Bsymbolic-functions LINKER:--wrap=__cxa_atexit)

add_library(gridlock_cuda_headers INTERFACE)
target_include_directories(gridlock_cuda_headers SYSTEM INTERFACE ${CUDAToolkit_INCLUDE_DIRS})
if(GRIDLOCK_SANITIZE)
  # A caller may pass any number for one of C's enums, and must get CUDA's error for it.
  target_compile_options(gridlock_cuda_headers INTERFACE -fno-sanitize=enum)
endif()

# The runtime may have been found through a link, far from the toolkit's other libraries.
file(REAL_PATH ${CUDA_cudart_LIBRARY} real_runtime)
cmake_path(GET real_runtime PARENT_PATH toolkit_libraries)

# gridlock_stand_in(NAME VERSIONS n... [UNVERSIONED] [HEADER h] [SOURCES ...] [USES ...]
# [REFUSES ...]) makes libNAME.so.n, the target gridlock_NAME_n, for each version; the first is also
# libNAME.so. What the toolkit's library exports, or its HEADER declares, and the sources don't
# define is refused when it is called.
function(gridlock_stand_in name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "UNVERSIONED" "HEADER" "VERSIONS;SOURCES;USES;REFUSES")
  list(GET arg_VERSIONS 0 newest)
  find_library(GRIDLOCK_REAL_${name} NAMES ${name} lib${name}.so.${newest} NO_DEFAULT_PATH
               PATHS ${toolkit_libraries} ${toolkit_libraries}/stubs)
  if(arg_HEADER)
    find_file(header ${arg_HEADER} PATHS ${CUDAToolkit_INCLUDE_DIRS} NO_DEFAULT_PATH NO_CACHE REQUIRED)
  elseif(NOT GRIDLOCK_REAL_${name})
    if(arg_SOURCES)
      message(FATAL_ERROR "lib${name} is not in ${toolkit_libraries}: the CUDA toolkit is not whole")
    endif()
    return()
  endif()

  set(script ${PROJECT_SOURCE_DIR}/src/api/refusals.cmake)
  set(refusals ${CMAKE_CURRENT_BINARY_DIR}/${name}_refusals.cpp)
  add_custom_command(OUTPUT ${refusals} DEPENDS ${script} VERBATIM
    COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} -DLIBRARY=${GRIDLOCK_REAL_${name}}
            -DHEADER=${header} "-DEXTRA=${arg_REFUSES}" -DOUTPUT=${refusals} -P ${script})
  add_library(gridlock_${name}_refusals OBJECT ${refusals})
  target_compile_options(gridlock_${name}_refusals PRIVATE -O0 -g0)
  set_target_properties(gridlock_${name}_refusals PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  if(arg_SOURCES)
    add_library(gridlock_${name}_calls OBJECT ${arg_SOURCES})
    target_link_libraries(gridlock_${name}_calls PUBLIC gridlock_core ${arg_USES})
    list(APPEND arg_USES gridlock_${name}_calls)
  endif()

  foreach(version ${arg_VERSIONS})
    set(target gridlock_${name}_${version})
    set(soname lib${name}.so.${version})
    add_library(${target} SHARED $<TARGET_OBJECTS:gridlock_${name}_refusals>)
    target_link_libraries(${target} PRIVATE gridlock_core ${arg_USES})
    target_link_options(${target} PRIVATE LINKER:-Bsymbolic-functions LINKER:-z,nodelete)
    if(version EQUAL newest)
      set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} SOVERSION ${version})
    else()
      set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} SUFFIX .so.${version})
    endif()
    if(NOT arg_UNVERSIONED)
      set(map ${CMAKE_CURRENT_BINARY_DIR}/${soname}.map)
      file(CONFIGURE OUTPUT ${map} CONTENT "${soname} { global: cu*; __cuda*; nv*; };\n")
      target_link_options(${target} PRIVATE LINKER:--version-script=${map})
    endif()
  endforeach()
endfunction()

add_subdirectory(cudart)
add_subdirectory(driver)
find_path(GRIDLOCK_CUBLAS_INCLUDE cublasLt.h PATHS ${CUDAToolkit_INCLUDE_DIRS} NO_DEFAULT_PATH)
if(GRIDLOCK_CUBLAS_INCLUDE)
  add_subdirectory(cublas)
endif()
add_subdirectory(opencl)

gridlock_stand_in(cufft VERSIONS 12 11)
gridlock_stand_in(curand VERSIONS 10)
gridlock_stand_in(cusolver VERSIONS 12 11)
gridlock_stand_in(cusparse VERSIONS 12)
gridlock_stand_in(cudnn VERSIONS 9)
gridlock_stand_in(nvrtc VERSIONS 13 12)
gridlock_stand_in(nccl VERSIONS 2 UNVERSIONED)
