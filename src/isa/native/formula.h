// A formula says in primitives what a handler computes, bit for bit, so that it can be compiled.
#pragma once

#include <functional>
#include <utility>
#include <vector>

#include "isa/native/graph.h"

namespace gridlock::isa::native {

struct WideLanes {
  Lanes low;
  Lanes high;
};

template <Primitive kPrimitive, class... Operands>
Lanes apply(Operands... operands) {
  return Graph::apply(kPrimitive, {operands...});
}

inline Lanes operator+(Lanes a, Lanes b) { return apply<Primitive::kAdd>(a, b); }
inline Lanes operator-(Lanes a, Lanes b) { return apply<Primitive::kSubtract>(a, b); }
inline Lanes operator*(Lanes a, Lanes b) { return apply<Primitive::kMultiply>(a, b); }
inline Lanes operator&(Lanes a, Lanes b) { return apply<Primitive::kAnd>(a, b); }
inline Lanes operator|(Lanes a, Lanes b) { return apply<Primitive::kOr>(a, b); }
inline Lanes operator^(Lanes a, Lanes b) { return apply<Primitive::kXor>(a, b); }
inline Lanes operator<<(Lanes a, Lanes b) { return apply<Primitive::kShiftLeft>(a, b); }
inline Lanes operator>>(Lanes a, Lanes b) { return apply<Primitive::kShiftRight>(a, b); }
inline Lanes operator~(Lanes a) { return a ^ ~0U; }

inline Lanes choose(Lanes mask, Lanes a, Lanes b) { return apply<Primitive::kSelect>(mask, a, b); }
inline Lanes equal(Lanes a, Lanes b) { return apply<Primitive::kEqual>(a, b); }

// For T, u32 or s32.
template <class T>
Lanes less(Lanes a, Lanes b) {
  constexpr u32 kBias = std::is_signed_v<T> ? 0 : 1U << 31;
  return apply<Primitive::kLessSigned>(a ^ kBias, b ^ kBias);
}
template <class T>
Lanes shifted_right(Lanes a, Lanes b) {
  return std::is_signed_v<T> ? apply<Primitive::kShiftRightSigned>(a, b) : a >> b;
}

struct Formula {
  // The sources of one operation.
  class Sources {
   public:
    virtual ~Sources() = default;
    virtual Lanes plane(u32 source, u32 plane) = 0;
    virtual u32 immediate() const = 0;

    template <class T>
    T get(u32 source) {
      if constexpr (std::is_same_v<T, WideLanes>) {
        return {plane(source, 0), plane(source, 1)};
      } else if constexpr (std::is_same_v<T, Lanes>) {
        return plane(source, 0);
      } else {
        return immediate();
      }
    }
  };

  using Compute = std::function<std::vector<Lanes>(Sources&)>;  // the planes of the one destination

  Formula(Handler twin, Compute how) : handler(twin), compute(std::move(how)) {}
  // `f` takes Lanes or WideLanes for each source, and may then take the immediate as a u32.
  template <class F>
  Formula(Handler twin, F f) : handler(twin), compute(with_sources(std::function(f))) {}
  // For a handler that reads so many words of shared memory, if they hit the TLB.
  static Formula of_shared_load(Handler twin, u32 words) {
    Formula load(twin, Compute());
    load.shared_words = words;
    return load;
  }

  Handler handler;
  Compute compute;
  u32 shared_words = 0;

 private:
  static std::vector<Lanes> planes_of(Lanes result) { return {result}; }
  static std::vector<Lanes> planes_of(WideLanes result) { return {result.low, result.high}; }

  template <class Result, class... Parameters>
  static Compute with_sources(std::function<Result(Parameters...)> f) {
    return [f](Sources& sources) {
      return [&]<u32... kIndex>(std::integer_sequence<u32, kIndex...>) {
        return planes_of(f(sources.get<Parameters>(kIndex)...));
      }
      (std::make_integer_sequence<u32, sizeof...(Parameters)>());
    };
  }
};

using Formulas = std::vector<Formula>;

}  // namespace gridlock::isa::native
