// The signals of a checked process. Those that aren't gridlock's go on to the program's handlers.
#pragma once

namespace gridlock::api {

// Makes sure that the device gets SIGSEGV and SIGTRAP, even if the program has taken them since.
void catch_guard_signals();

// Calls the function when the program is about to die of a crash or of abort().
void on_crash(void (*last_words)());

}  // namespace gridlock::api
