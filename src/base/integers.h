#pragma once

#include <cstddef>
#include <cstdint>

namespace gridlock {

using u8 = std::uint8_t;
using u16 = std::uint16_t;
using u32 = std::uint32_t;
using u64 = std::uint64_t;
using s8 = std::int8_t;
using s16 = std::int16_t;
using s32 = std::int32_t;
using s64 = std::int64_t;

constexpr u64 round_up(u64 value, u64 step) { return (value + step - 1) / step * step; }

// What a search of a text gives when it finds nothing.
inline constexpr std::size_t kNowhere = ~std::size_t{0};

}  // namespace gridlock
