#pragma once

#include <random>
#include <string>

#include "base/unsupported.h"

namespace gridlock::test {

// Why `action` is refused; empty if it is not.
template <class Action>
std::string refusal_of(Action action) {
  try {
    action();
  } catch (const Unsupported& refusal) {
    return refusal.what();
  }
  return "";
}

// With a byte changed, a piece moved, or the end cut off.
inline std::string damaged(std::string bytes, std::mt19937& random) {
  const std::size_t at = random() % bytes.size(), from = random() % bytes.size();
  switch (random() % 4) {
    case 0:
      return bytes.replace(at, 1, 1, static_cast<char>(random()));
    case 1:
      return bytes.insert(at, bytes.substr(from, random() % 20));
    case 2:
      return bytes.erase(at, random() % 20);
    default:
      return bytes.substr(0, at);
  }
}

}  // namespace gridlock::test
