#pragma once

#include <optional>
#include <span>

#include "memory/footprint.h"

namespace gridlock::check {

// The first range of bytes that two rising lists share.
std::optional<memory::Range> first_overlap(std::span<const memory::Range> a,
                                           std::span<const memory::Range> b);

// Likewise for two touches, if one of them writes.
std::optional<memory::Range> conflicting_bytes(const memory::Touch& a, const memory::Touch& b);

}  // namespace gridlock::check
