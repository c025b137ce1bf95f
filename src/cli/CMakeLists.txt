find_package(CLI11 2.1 REQUIRED)

gridlock_folder(cli
  SOURCES check.cpp collector.cpp console.cpp doctor.cpp explain.cpp gpus.cpp input_replay.cpp
    merge.cpp outputs.cpp patch.cpp runner.cpp session.cpp supervisor.cpp
  USES gridlock_writers gridlock_toolchain gridlock_opencl_compiler)
gridlock_embed(gridlock_cli findings ${PROJECT_SOURCE_DIR}/docs/findings.md)

add_executable(gridlock main.cpp)
target_link_libraries(gridlock PRIVATE gridlock_cli CLI11::CLI11)

# Every checked process loads it, into a namespace of its own: it needs libc and nothing else.
add_library(gridlock_redirect MODULE redirect.cpp)
target_compile_options(gridlock_redirect PRIVATE -Wall -Wextra -fno-exceptions -fno-sanitize=all)
target_link_options(gridlock_redirect PRIVATE -fno-sanitize=all LINKER:--as-needed)

if(GRIDLOCK_SANITIZER_RUNTIME)
  set_property(SOURCE runner.cpp
    PROPERTY COMPILE_DEFINITIONS GRIDLOCK_SANITIZER_RUNTIME="${GRIDLOCK_SANITIZER_RUNTIME}")
endif()
