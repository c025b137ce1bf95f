cmake_minimum_required(VERSION 3.22)
project(library_only LANGUAGES CXX)

include(FetchContent)
FetchContent_Declare(gridlock SOURCE_DIR ${GRIDLOCK_SOURCES})
FetchContent_MakeAvailable(gridlock)
if(TARGET gridlock::command)
  message(FATAL_ERROR "the checker was configured too")
endif()

file(WRITE ${PROJECT_BINARY_DIR}/main.cpp [[
#if __has_include(<gridlock/grid_barrier.cuh>)
int main() {}
#endif
]])
add_executable(user ${PROJECT_BINARY_DIR}/main.cpp)
target_link_libraries(user PRIVATE gridlock::gridlock)
