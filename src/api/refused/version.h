// A stand-in has the version of the library whose headers gridlock was built with.
#pragma once

#include <library_types.h>

#include <array>

namespace gridlock::refused {

// Both are false if an argument is invalid.
inline bool write_version(int* result, int version) {
  if (result != nullptr) *result = version;
  return result != nullptr;
}

inline bool write_part(int* result, libraryPropertyType part, const std::array<int, 3>& version) {
  return static_cast<unsigned>(part) < version.size() && write_version(result, version[part]);
}

}  // namespace gridlock::refused
