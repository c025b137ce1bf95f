// Makes a handler for the warp out of an instruction's meaning for one lane.
#pragma once

#include <cstring>
#include <type_traits>
#include <utility>

#include "base/vectorized.h"
#include "isa/op.h"
#include "machine/isa_names.h"

namespace gridlock::machine::arithmetic {

// 64 bits as the two planes hold them. Work on halves needs no shuffling between vector lanes.
struct Halves {
  u32 low;
  u32 high;
};

constexpr Halves split(u64 value) {
  return {static_cast<u32>(value), static_cast<u32>(value >> 32)};
}
constexpr u32 mask_if(bool condition) { return condition ? ~u32{0} : 0; }

// An instruction's modifiers travel in Op::immediate, as an enum or a small struct.
template <class T>
concept Modifiers = (std::is_enum_v<T> || std::is_class_v<T>)&&!std::is_same_v<T, Halves>;

template <Modifiers T>
u64 to_immediate(T modifiers) {
  static_assert(sizeof modifiers <= sizeof(u64) && std::is_trivially_copyable_v<T>);
  u64 immediate = 0;
  std::memcpy(&immediate, &modifiers, sizeof modifiers);
  return immediate;
}

template <Modifiers T>
T from_immediate(u64 immediate) {
  T modifiers;
  std::memcpy(static_cast<void*>(&modifiers), &immediate, sizeof modifiers);
  return modifiers;
}

namespace detail {

template <class T>
struct Argument {
  const Plane* planes;

  Argument(const Registers& registers, const Op& op, u32 index)
      : planes(registers.planes(op[index])) {}
  T operator[](u32 lane) const {
    if constexpr (std::is_same_v<T, Halves>) {
      return {planes[0][lane], planes[1][lane]};
    } else {
      return Source<T>{planes}[lane];
    }
  }
};

template <Modifiers T>
struct Argument<T> {
  T modifiers;

  Argument(const Registers&, const Op& op, u32) : modifiers(from_immediate<T>(op.immediate)) {}
  T operator[](u32) const { return modifiers; }
};

template <class T>
void set(Result<T>& result, u32 lane, T value) {
  if constexpr (std::is_same_v<T, Halves>) {
    result.planes[0][lane] = value.low;
    result.planes[1][lane] = value.high;
  } else {
    result.set(lane, value);
  }
}

// Where all values have 64 bits, two lanes of a plane are taken as one such word. Then masks and
// shifts bring the halves of a value together, which is much quicker than shuffles across a vector.
template <class T>
concept Wide = std::is_arithmetic_v<T> && sizeof(T) == 8;

constexpr u64 kLowHalf = 0xffffffff;
constexpr u64 join_lows(u64 a, u64 b) { return (a & kLowHalf) | b << 32; }
constexpr u64 join_highs(u64 a, u64 b) { return a >> 32 | (b & ~kLowHalf); }

inline u64 two_lanes(const Plane& plane, u32 pair) {
  u64 word;
  std::memcpy(&word, &plane.lane[2 * std::size_t{pair}], sizeof word);
  return word;
}

template <auto f, Wide R, Wide... Parameters>
void one_pair(Result<R>& result, u32 pair, const Argument<Parameters>&... arguments) {
  const auto compute = [&](auto join) {
    return std::bit_cast<u64>(f(std::bit_cast<Parameters>(
        join(two_lanes(arguments.planes[0], pair), two_lanes(arguments.planes[1], pair)))...));
  };
  const u64 first = compute(join_lows), second = compute(join_highs);
  const u64 lows = join_lows(first, second), highs = join_highs(first, second);
  std::memcpy(&result.planes[0].lane[2 * std::size_t{pair}], &lows, sizeof lows);
  std::memcpy(&result.planes[1].lane[2 * std::size_t{pair}], &highs, sizeof highs);
}

template <auto f, class Signature = decltype(f)>
struct Loop;

template <auto f, class R, class... Parameters>
struct Loop<f, R (*)(Parameters...)> {
  static void run(Registers& registers, const Op& op) {
    // All loads come before the stores, so the CPU need not guess whether those overlap.
    Result<R> of_all;
    [&]<u32... kIndex>(std::integer_sequence<u32, kIndex...>) {
      all_lanes(of_all, Argument<Parameters>(registers, op, 1 + kIndex)...);
    }
    (std::make_integer_sequence<u32, sizeof...(Parameters)>());
    Plane* const destination = registers.destination(op[0]);
    const bool whole = registers.whole;
    const LaneMask active = registers.active;
    for (u32 i = 0; i < Result<R>::kPlanes; ++i) {
      if (whole) [[likely]] {
#pragma GCC unroll 32  // or it becomes a memcpy, through the stack
        for (u32 lane = 0; lane < kWarpSize; ++lane) destination[i][lane] = of_all.planes[i][lane];
      } else {
        blend_inline(destination[i], of_all.planes[i], active);
      }
    }
  }

  static void all_lanes(Result<R>& result, Argument<Parameters>... arguments) {
    if constexpr ((Wide<R> && ... && Wide<Parameters>)) {  // NOLINT(bugprone-branch-clone)
#pragma omp simd
      for (u32 pair = 0; pair < kWarpSize / 2; ++pair) one_pair<f>(result, pair, arguments...);
    } else {
#pragma omp simd
      for (u32 lane = 0; lane < kWarpSize; ++lane) one_lane(result, lane, arguments...);
    }
  }

  static void one_lane(Result<R>& result, u32 lane, const Argument<Parameters>&... arguments) {
    set(result, lane, f(arguments[lane]...));
  }
};

template <auto f, class First, class Second, class... Parameters>
struct Loop<f, std::pair<First, Second> (*)(Parameters...)> {
  static void run(Registers& registers, const Op& op) {
    [&]<u32... kIndex>(std::integer_sequence<u32, kIndex...>) {
      all_lanes(registers, op, Argument<Parameters>(registers, op, 2 + kIndex)...);
    }
    (std::make_integer_sequence<u32, sizeof...(Parameters)>());
  }

  static void all_lanes(Registers& registers, const Op& op, Argument<Parameters>... arguments) {
    Result<First> firsts;
    Result<Second> seconds;
    for (u32 lane = 0; lane < kWarpSize; ++lane) {
      const auto [first, second] = f(arguments[lane]...);
      set(firsts, lane, first);
      set(seconds, lane, second);
    }
    registers.write(op[0], firsts);
    registers.write(op[1], seconds);
  }
};

}  // namespace detail

// The handler that computes f(sources..., modifiers) in each lane; the modifiers are optional, and
// a pair fills two destinations. Inactive lanes are computed too, so `f` must be safe on any bits.
template <auto f>
inline const Handler lanewise = gridlock::detail::Versions<detail::Loop<f>::run>::best();

}  // namespace gridlock::machine::arithmetic
