# gridlock_add_test(TARGET [NAME name] [OPTIONS option...] [ARGS argument...])
#
# Adds a CTest test, gridlock.TARGET unless it is named, that runs the executable TARGET with ARGS
# under `gridlock check OPTIONS`. TARGET gets what checking needs: PTX, line information, and the
# shared CUDA runtime. It still runs on a real GPU.
function(gridlock_add_test target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "NAME" "OPTIONS;ARGS")
  if(DEFINED arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "gridlock_add_test: unknown arguments: ${arg_UNPARSED_ARGUMENTS}")
  endif()
  if(NOT arg_NAME)
    set(arg_NAME gridlock.${target})
  endif()
  if(TARGET gridlock::command)
    set(GRIDLOCK_COMMAND $<TARGET_FILE:gridlock::command>)
  else()
    find_program(GRIDLOCK_COMMAND gridlock REQUIRED)
  endif()

  get_target_property(architectures ${target} CUDA_ARCHITECTURES)
  if(NOT architectures OR architectures MATCHES "native|all")
    set(architectures 90-virtual)
  elseif(architectures MATCHES "(^|;)90a-real(;|$)")
    list(APPEND architectures 90a-virtual)
  elseif(NOT architectures MATCHES "(^|;)90a?(-virtual)?(;|$)")
    list(APPEND architectures 90-virtual)
  endif()
  set_target_properties(${target} PROPERTIES
    CUDA_ARCHITECTURES "${architectures}" CUDA_RUNTIME_LIBRARY Shared)
  target_compile_options(${target} PRIVATE -g $<$<COMPILE_LANGUAGE:CUDA>:-lineinfo>)

  add_test(NAME ${arg_NAME}
    COMMAND ${GRIDLOCK_COMMAND} check ${arg_OPTIONS} -- $<TARGET_FILE:${target}> ${arg_ARGS})
endfunction()
