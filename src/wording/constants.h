// Works out the length of an array from its declaration: sums and products of numbers, of the
// file's macros and constants, and of the kernel's template arguments.
#pragma once

#include <optional>
#include <span>

#include "base/debug_info.h"
#include "report/tokens.h"

namespace gridlock::wording {

class Constants {
 public:
  using Span = std::span<const std::string_view>;

  // `debug_info` may be null.
  Constants(const report::Tokens& file, const DebugInfo* debug_info)
      : file_(file), debug_info_(debug_info) {}

  std::optional<u64> evaluate(Span expression, unsigned depth = 0) const;

 private:
  std::optional<u64> value_of(std::string_view word, unsigned depth) const;

  const report::Tokens& file_;
  const DebugInfo* debug_info_;
};

}  // namespace gridlock::wording
