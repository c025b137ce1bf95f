// Tells the threads of a checked process apart: gridlock's own have names that start "gridlock-".
#pragma once

#include <string_view>

namespace gridlock::host {

// Marks the calling thread as gridlock's own. Linux leaves room for six letters of `job`.
void name_own_thread(std::string_view job);

// How many threads the program itself has now. 0 where /proc can't be read.
unsigned count_program_threads();

}  // namespace gridlock::host
