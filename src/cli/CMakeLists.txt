find_package(CLI11 2.1 REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/main[.]cpp$")
gridlock_folder(cli SOURCES ${sources}
  USES gridlock_writers gridlock_toolchain gridlock_opencl_compiler)
gridlock_link_system(gridlock_cli elf)
gridlock_embed(gridlock_cli findings ${PROJECT_SOURCE_DIR}/docs/findings.md)

add_executable(gridlock main.cpp)
target_link_libraries(gridlock PRIVATE gridlock_cli CLI11::CLI11)

# Every checked process loads it, into a namespace of its own: it needs libc and nothing else.
file(GLOB sources CONFIGURE_DEPENDS redirect/*.cpp)
add_library(gridlock_redirect MODULE ${sources})
target_include_directories(gridlock_redirect PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_options(gridlock_redirect PRIVATE -Wall -Wextra -fno-exceptions -fno-sanitize=all)
target_link_options(gridlock_redirect PRIVATE -fno-sanitize=all LINKER:--as-needed LINKER:-Bsymbolic)

if(GRIDLOCK_SANITIZER_RUNTIME)
  set_property(SOURCE environment.cpp redirect/children.cpp
    PROPERTY COMPILE_DEFINITIONS GRIDLOCK_SANITIZER_RUNTIME="${GRIDLOCK_SANITIZER_RUNTIME}")
endif()
