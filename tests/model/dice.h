#pragma once

#include <initializer_list>
#include <random>

#include "base/integers.h"

namespace gridlock::model {

// Not <random>'s distributions, whose results differ between libraries.
class Dice {
 public:
  explicit Dice(u32 seed) : engine_(seed) {}
  u32 below(std::size_t limit) { return engine_() % limit; }
  bool one_in(u32 cases) { return below(cases) == 0; }
  template <class T>
  T pick(std::initializer_list<T> choices) {
    return std::data(choices)[below(choices.size())];
  }
  template <class Choices>
  const auto& pick(const Choices& choices) {
    return choices[below(choices.size())];
  }

 private:
  std::mt19937 engine_;
};

}  // namespace gridlock::model
