// The names of kinds, causes and severities, as reports and suppression files spell them.
#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string_view>

#include "report/finding.h"

namespace gridlock::report {

// Each in the order of its enum.
inline constexpr auto kKindNames = std::to_array<std::string_view>(
    {"data-race", "volatile-race", "barrier-divergence", "warp-mask", "hang", "out-of-bounds",
     "uninitialized-read", "api-error"});
inline constexpr auto kCauseNames = std::to_array<std::string_view>(
    {"", "missing-release", "missing-acquire", "missing-fences", "narrow-scope", "missing-barrier",
     "missing-warp-sync", "missing-async-wait", "read-only-load", "stream-order", "no-sync",
     "barrier-deadlock", "lockstep-spin", "not-resident", "no-progress"});
inline constexpr auto kSeverityNames = std::to_array<std::string_view>({"warning", "error"});

constexpr std::string_view name(Kind kind) { return kKindNames.at(static_cast<size_t>(kind)); }
constexpr std::string_view name(Cause cause) { return kCauseNames.at(static_cast<size_t>(cause)); }
constexpr std::string_view name(Severity severity) {
  return kSeverityNames.at(static_cast<size_t>(severity));
}
static_assert(name(Kind::kApiError) == kKindNames.back());
static_assert(name(Cause::kNoProgress) == kCauseNames.back());

// The other way: from_name<Kind>(kKindNames, "hang").
template <class Enum, size_t N>
constexpr std::optional<Enum> from_name(const std::array<std::string_view, N>& names,
                                        std::string_view text) {
  const auto found = std::find(names.begin(), names.end(), text);
  if (found == names.end()) return std::nullopt;
  return static_cast<Enum>(found - names.begin());
}

}  // namespace gridlock::report
