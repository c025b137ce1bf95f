option(GRIDLOCK_WERROR "Treat compiler warnings as errors" OFF)

add_library(gridlock_options INTERFACE)
target_include_directories(gridlock_options INTERFACE ${PROJECT_SOURCE_DIR}/src)
# Contraction would fuse a PTX mul and add, which round twice.
target_compile_options(gridlock_options INTERFACE
  -Wall -Wextra $<$<BOOL:${GRIDLOCK_WERROR}>:-Werror> -ffp-contract=off -fno-math-errno
  -fno-semantic-interposition)
target_link_libraries(gridlock_options INTERFACE fmt::fmt Threads::Threads)

# gridlock_folder(NAME [VECTORIZED] SOURCES ... USES ...) makes the library gridlock_NAME.
function(gridlock_folder name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "VECTORIZED" "" "SOURCES;USES")
  add_library(gridlock_${name} STATIC ${arg_SOURCES})
  target_link_libraries(gridlock_${name} PUBLIC gridlock_options ${arg_USES})
  if(arg_VECTORIZED)
    target_compile_options(gridlock_${name} PRIVATE -O3 -fno-trapping-math -Wno-psabi)
    if(GRIDLOCK_X86_64_V3)
      # With most other tunings GCC copies vectors in halves, and loading them whole then stalls.
      target_compile_options(gridlock_${name} PRIVATE -march=x86-64-v3 -mtune=icelake-server)
    endif()
  endif()
endfunction()

# gridlock_test(NAME [SHARDS n] SOURCES ... USES ...) makes the GoogleTest program NAME_test.
# CTest runs its shards side by side. It starts with the suites that have the most, so that short
# ones are left to fill the cores at the end.
function(gridlock_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "SHARDS" "SOURCES;USES")
  add_executable(${name}_test ${arg_SOURCES})
  set_target_properties(${name}_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  target_include_directories(${name}_test PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_compile_options(${name}_test PRIVATE -O0)
  target_link_libraries(${name}_test PRIVATE gridlock_options GTest::gmock_main ${arg_USES})
  if(NOT arg_SHARDS)
    add_test(NAME ${name} COMMAND ${name}_test WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
    return()
  endif()
  foreach(shard RANGE 1 ${arg_SHARDS})
    add_test(NAME ${name}_${shard} COMMAND ${name}_test WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
    math(EXPR index "${shard} - 1")
    set_tests_properties(${name}_${shard} PROPERTIES COST ${arg_SHARDS}
      ENVIRONMENT "GTEST_TOTAL_SHARDS=${arg_SHARDS};GTEST_SHARD_INDEX=${index}")
  endforeach()
endfunction()

# gridlock_embed(TARGET NAME FILE) lets TARGET #include "NAME.inc": the file, as a string literal.
function(gridlock_embed target name file)
  cmake_path(ABSOLUTE_PATH file)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  file(READ ${file} text)
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/embedded)
  file(CONFIGURE OUTPUT ${folder}/${name}.inc CONTENT "R\"embedded(@text@)embedded\"\n" @ONLY)
  target_include_directories(${target} PRIVATE ${folder})
endfunction()

# Appends to VARIABLE the shared libraries that FOLDER, or a folder below it, defines.
function(gridlock_shared_libraries folder variable)
  get_directory_property(targets DIRECTORY ${folder} BUILDSYSTEM_TARGETS)
  foreach(target ${targets})
    get_target_property(type ${target} TYPE)
    if(type MATCHES "^(SHARED|MODULE)_LIBRARY$")
      list(APPEND ${variable} ${target})
    endif()
  endforeach()
  get_directory_property(children DIRECTORY ${folder} SUBDIRECTORIES)
  foreach(child ${children})
    gridlock_shared_libraries(${child} ${variable})
  endforeach()
  set(${variable} ${${variable}} PARENT_SCOPE)
endfunction()
