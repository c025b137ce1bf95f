set(GRIDLOCK_SANITIZE "" CACHE STRING "Sanitizers to build with: address,undefined or thread")
option(GRIDLOCK_FUZZ "Build the libFuzzer targets; needs clang" OFF)

if(GRIDLOCK_SANITIZE)
  add_compile_options(-fsanitize=${GRIDLOCK_SANITIZE} -fno-sanitize-recover=all -g1
                      -fno-omit-frame-pointer)
  # Instrumented code takes nearly four times as long to optimize, which pays only in the hot folders.
  set(CMAKE_CXX_FLAGS_RELEASE -O0)
  add_link_options(-fsanitize=${GRIDLOCK_SANITIZE})
endif()

if(GRIDLOCK_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
elseif(GRIDLOCK_SANITIZE MATCHES "^(a|t)(ddress|hread)")
  # A checked program is not built with the sanitizer, so the command has to preload it.
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=lib${CMAKE_MATCH_1}san.so
    OUTPUT_VARIABLE GRIDLOCK_SANITIZER_RUNTIME OUTPUT_STRIP_TRAILING_WHITESPACE)
endif()
