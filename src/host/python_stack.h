// The line of Python that a thread is running, for a program whose C frames are an interpreter's.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/location.h"

namespace gridlock::host {

// Python must print the calling thread's frames to this file when it gets this signal, as its
// `faulthandler` does. That is the one way to read them without the interpreter's lock, which
// callers have mostly let go of, and which they could deadlock on.
struct TracebackChannel {
  int signal;
  int file;
};
TracebackChannel open_traceback_channel();

// As Python prints it, innermost first. Empty if this thread runs no Python.
std::string python_traceback();
// The innermost line outside Python's own and installed packages, or else the innermost of all.
std::optional<Location> user_line_in(std::string_view traceback);

}  // namespace gridlock::host
