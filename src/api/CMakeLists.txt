add_subdirectory(common)

add_library(gridlock_cuda_headers INTERFACE)
target_include_directories(gridlock_cuda_headers SYSTEM INTERFACE ${CUDAToolkit_INCLUDE_DIRS})
if(GRIDLOCK_SANITIZE)
  # A caller may pass any number for one of C's enums, and must get CUDA's error for it.
  target_compile_options(gridlock_cuda_headers INTERFACE -fno-sanitize=enum)
endif()

# The runtime may have been found through a link, far from the toolkit's other libraries.
file(REAL_PATH ${CUDA_cudart_LIBRARY} real_runtime)
cmake_path(GET real_runtime PARENT_PATH toolkit_libraries)

# gridlock_shared_library(NAME SOURCES ... USES ...) makes libgridlock_NAME.so, for state that
# several stand-ins share.
function(gridlock_shared_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;USES")
  add_library(gridlock_${name} SHARED ${arg_SOURCES})
  target_link_libraries(gridlock_${name} PUBLIC ${arg_USES})
  target_link_options(gridlock_${name} PRIVATE LINKER:-z,nodelete LINKER:-Bsymbolic-functions)
endfunction()

# gridlock_stand_in(NAME VERSIONS n... [UNVERSIONED] [TYPEDEFS h] [ERRORS h] [EXPORTS ...]
# [SOURCES ...] [USES ...]) makes libNAME.so.n, the target gridlock_NAME_n, for each version; the
# first is also libNAME.so. common/exports.cmake makes its table, from the toolkit's library, the
# headers TYPEDEFS and ERRORS, and the further symbols EXPORTS.
function(gridlock_stand_in name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "UNVERSIONED" "TYPEDEFS;ERRORS" "VERSIONS;SOURCES;USES;EXPORTS")
  list(GET arg_VERSIONS 0 newest)
  find_library(GRIDLOCK_REAL_${name} NAMES ${name} lib${name}.so.${newest} NO_DEFAULT_PATH
               PATHS ${toolkit_libraries} ${toolkit_libraries}/stubs)
  foreach(header TYPEDEFS ERRORS)
    if(arg_${header})
      find_file(path_${header} ${arg_${header}} PATHS ${CUDAToolkit_INCLUDE_DIRS}
                NO_DEFAULT_PATH NO_CACHE REQUIRED)
    endif()
  endforeach()
  if(NOT GRIDLOCK_REAL_${name} AND NOT arg_TYPEDEFS)
    if(arg_SOURCES)
      message(FATAL_ERROR "lib${name} is not in ${toolkit_libraries}: the CUDA toolkit is not whole")
    endif()
    return()
  endif()

  set(script ${PROJECT_SOURCE_DIR}/src/api/common/exports.cmake)
  set(table ${CMAKE_CURRENT_BINARY_DIR}/${name}_exports.cpp)
  add_custom_command(OUTPUT ${table} DEPENDS ${script} ${path_TYPEDEFS} ${path_ERRORS} VERBATIM
    COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} -DLIBRARY=${GRIDLOCK_REAL_${name}}
            -DVERSIONS=${path_TYPEDEFS} -DERRORS=${path_ERRORS} "-DEXTRA=${arg_EXPORTS}"
            -DOUTPUT=${table} -P ${script})
  add_library(gridlock_${name}_exports OBJECT ${table})
  target_include_directories(gridlock_${name}_exports PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_compile_options(gridlock_${name}_exports PRIVATE -O0 -g0)
  set_target_properties(gridlock_${name}_exports PROPERTIES EXPORT_COMPILE_COMMANDS OFF UNITY_BUILD OFF)
  if(arg_SOURCES)
    add_library(gridlock_${name}_calls OBJECT ${arg_SOURCES})
    target_link_libraries(gridlock_${name}_calls PUBLIC gridlock_core ${arg_USES})
    list(APPEND arg_USES gridlock_${name}_calls)
  endif()

  foreach(version ${arg_VERSIONS})
    set(target gridlock_${name}_${version})
    set(soname lib${name}.so.${version})
    add_library(${target} SHARED $<TARGET_OBJECTS:gridlock_${name}_exports>)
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

add_subdirectory(cuda)
add_subdirectory(driver)
add_subdirectory(cudart)
find_path(GRIDLOCK_CUBLAS_INCLUDE cublasLt.h PATHS ${CUDAToolkit_INCLUDE_DIRS} NO_DEFAULT_PATH)
if(GRIDLOCK_CUBLAS_INCLUDE)
  add_subdirectory(cublas)
endif()
add_subdirectory(jit)
add_subdirectory(opencl)
add_subdirectory(python)

add_subdirectory(refused)
