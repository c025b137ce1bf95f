// Makes a handler for the warp out of an instruction's meaning for one lane.
#pragma once

#include <cstring>
#include <type_traits>
#include <utility>

#include "machine/op.h"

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

// Runs `handler` on all lanes, then gives the inactive ones their values back.
void run_masked(Registers& registers, const Op& op, Handler handler, u32 planes);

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

template <auto f, class Signature = decltype(f)>
struct Loop;

template <auto f, class R, class... Parameters>
struct Loop<f, R (*)(Parameters...)> {
  [[gnu::flatten]] static void run(Registers& registers, const Op& op) {
    if (!registers.whole) [[unlikely]] {
      return run_masked(registers, op, run, Result<R>::kPlanes);
    }
    [&]<u32... kIndex>(std::integer_sequence<u32, kIndex...>) {
      all_lanes(*reinterpret_cast<Result<R>*>(registers.destination(op[0])),
                Argument<Parameters>(registers, op, 1 + kIndex)...);
    }
    (std::make_integer_sequence<u32, sizeof...(Parameters)>());
  }

  // The destination may be a source, but no lane reads what another writes.
  static void all_lanes(Result<R>& result, Argument<Parameters>... arguments) {
#pragma omp simd
    for (u32 lane = 0; lane < kWarpSize; ++lane) one_lane(result, lane, arguments...);
  }

  static void one_lane(Result<R>& result, u32 lane, const Argument<Parameters>&... arguments) {
    set(result, lane, f(arguments[lane]...));
  }
};

template <auto f, class First, class Second, class... Parameters>
struct Loop<f, std::pair<First, Second> (*)(Parameters...)> {
  [[gnu::flatten]] static void run(Registers& registers, const Op& op) {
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
constexpr Handler lanewise = detail::Loop<f>::run;

}  // namespace gridlock::machine::arithmetic
