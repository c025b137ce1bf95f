option(GRIDLOCK_WERROR "Treat compiler warnings as errors" OFF)

add_library(gridlock_options INTERFACE)
target_include_directories(gridlock_options INTERFACE ${PROJECT_SOURCE_DIR}/src)
# Contraction would fuse a PTX mul and add, which round twice.
target_compile_options(gridlock_options INTERFACE
  -Wall -Wextra $<$<BOOL:${GRIDLOCK_WERROR}>:-Werror> -ffp-contract=off -fno-math-errno
  -fno-semantic-interposition)
# In a unity build, GCC takes every source for a header.
target_compile_options(gridlock_options INTERFACE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
if(GRIDLOCK_SANITIZE)
  target_compile_definitions(gridlock_options INTERFACE GRIDLOCK_CHECK_INVARIANTS)
endif()
target_link_libraries(gridlock_options INTERFACE fmt::fmt Threads::Threads)

# gridlock_folder(NAME [VECTORIZED] [SOURCES ...] USES ...) makes the library gridlock_NAME: of all
# sources in and below the current folder, unless some are given.
function(gridlock_folder name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "VECTORIZED" "" "SOURCES;USES")
  if(NOT arg_SOURCES)
    file(GLOB_RECURSE arg_SOURCES CONFIGURE_DEPENDS *.cpp)
  endif()
  add_library(gridlock_${name} STATIC ${arg_SOURCES})
  target_link_libraries(gridlock_${name} PUBLIC gridlock_options ${arg_USES})
  if(arg_VECTORIZED)
    if(GRIDLOCK_SANITIZE)
      target_compile_options(gridlock_${name} PRIVATE -O1)
    else()
      target_compile_options(gridlock_${name} PRIVATE -O3)
    endif()
    target_compile_options(gridlock_${name} PRIVATE -fno-trapping-math -Wno-psabi)
    if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64")
      # By default GCC copies vectors in halves, and loading them whole then stalls.
      if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 13)
        # It inlines into a function for a higher level only what has the generic tuning.
        set(tuning -mtune=generic -mmove-max=512 -mstore-max=512)
      else()
        set(tuning -mtune=icelake-server)
      endif()
      target_compile_options(gridlock_${name} PRIVATE ${tuning} -mprefer-vector-width=512)
    endif()
  endif()
endfunction()

# gridlock_test(NAME TIER tier SOURCES ... USES ...) makes the GoogleTest program NAME_test. Each of
# its tests is an entry of CTest, named NAME.Suite.Test and labelled with the tier.
# docs/internals/development.md says what belongs in each tier.
function(gridlock_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "TIER;FIXTURE" "SOURCES;USES")
  if(NOT arg_TIER MATCHES "^(unit|model|e2e|libraries|python)$")
    message(FATAL_ERROR "the suite ${name} needs a TIER: unit, model, e2e, libraries or python")
  endif()
  if(arg_FIXTURE)
    set(fixture FIXTURES_REQUIRED ${arg_FIXTURE})
  endif()
  add_executable(${name}_test ${arg_SOURCES})
  set_target_properties(${name}_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  target_include_directories(${name}_test PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_compile_options(${name}_test PRIVATE -O0)
  target_link_libraries(${name}_test PRIVATE gridlock_options GTest::gmock_main ${arg_USES})
  if(NOT TARGET ${arg_TIER}_tests)
    add_custom_target(${arg_TIER}_tests)
  endif()
  add_dependencies(${arg_TIER}_tests ${name}_test)
  gtest_discover_tests(${name}_test TEST_PREFIX ${name}. WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
    NO_PRETTY_VALUES DISCOVERY_TIMEOUT 60 PROPERTIES LABELS ${arg_TIER} ${fixture})
endfunction()

# gridlock_link_system(TARGET NAME...) links TARGET with each of the system's libraries libNAME.
function(gridlock_link_system target)
  foreach(name ${ARGN})
    find_library(GRIDLOCK_LIBRARY_${name} ${name} REQUIRED)
    target_link_libraries(${target} PUBLIC ${GRIDLOCK_LIBRARY_${name}})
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
