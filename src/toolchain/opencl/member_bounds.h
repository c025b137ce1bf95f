// An index that leaves an array inside a struct lands in the next member, which the machine can't
// tell from a proper access. So the compiler adds a check, like clang's -fsanitize=array-bounds.
//
// Unlike that, it checks only where memory is accessed, so any address may be formed, and it takes
// an array of several dimensions as one, so rows may be run through. A last member of no element
// or one is a flexible array. It misses an access through a pointer that was kept in a variable.
#pragma once

#include <string>
#include <string_view>

namespace gridlock::toolchain::opencl {

// It takes the front end's IR, before any pass, and adds calls of builtins/bounds.cl.
std::string with_member_bounds(std::string_view ir);

}  // namespace gridlock::toolchain::opencl
