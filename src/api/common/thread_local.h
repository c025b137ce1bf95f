#pragma once

#include <cstddef>

namespace gridlock::api {

// One thread_local variable of each library has this alignment, and so has the library's whole
// block of them. A block that starts 16 bytes into a page crashes LeakSanitizer in a checked
// program: it takes the bytes before it for a header that an old glibc had.
inline constexpr std::size_t kThreadLocalAlignment = 32;

}  // namespace gridlock::api
