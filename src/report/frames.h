// From what the compiler recorded to what the user wrote.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "report/finding.h"

namespace gridlock::report {

// Whether the file belongs to the CUDA toolkit or the system, and so not to the user.
bool is_library_file(std::string_view path);

// The innermost of `frames` (innermost first) that the user wrote, with those inside it and
// the user's around it.
// With no such frame, `file` is empty and `inner` holds them all.
Location user_location(std::span<const Frame> frames);

// "_Z3sumIiEvPT_" gives "void sum<int>(int*)". Other names stay.
std::string demangled(std::string_view mangled);

// "_Z3sumIiEvPT_" gives "sum<int>", and "_ZZ3sumPiE4tile" gives "tile". Other names stay.
std::string short_name(std::string_view mangled);
// The same, but with its template arguments however long they are.
std::string whole_name(std::string_view mangled);

}  // namespace gridlock::report
