// The signals of a checked process. Those that aren't gridlock's go on to the program's handlers.
#pragma once

#include "host/machine_code.h"

namespace gridlock::host {

// Makes sure that the GuardListener gets SIGSEGV and SIGTRAP, even if the program has taken them
// since.
void catch_guard_signals();

// Calls the function when the program is about to die of a crash or of abort().
// It gets the access that crashed, if there was one.
using LastWords = void (*)(const Access&);
void on_crash(LastWords last_words);

}  // namespace gridlock::host
