// The formulas of the commonest handlers stand at the end of their families' files. This is what
// they share: the twins of the helpers on one lane.
#pragma once

#include "isa/native/formula.h"
#include "machine/instructions/arithmetic/float.h"

namespace gridlock::machine::arithmetic {

using native::Formulas;
using native::Lanes;
using native::Primitive;
using native::WideLanes;

Formulas move_formulas();
Formulas integer_formulas();
Formulas bit_formulas();
Formulas compare_formulas();
Formulas float_formulas();
Formulas approximate_formulas();
Formulas half_formulas();
Formulas convert_formulas();

namespace formula {

template <Primitive kPrimitive>
Lanes binary(Lanes a, Lanes b) {
  return native::apply<kPrimitive>(a, b);
}

// The low bits as an integer T, extended to a word.
template <class T>
Lanes extended(Lanes a) {
  constexpr u32 kSpareBits = 32 - 8 * sizeof(T);
  return std::is_signed_v<T> ? native::shifted_right<s32>(a << kSpareBits, kSpareBits)
                             : a & ~0U >> kSpareBits;
}

Lanes is_nan(Lanes a);
Lanes canonical(Lanes a);
// The same number, but with any NaN, for what takes no notice of which.
Lanes any_nan(Lanes a);
Lanes flush(Lanes a);
Lanes reciprocal(Lanes a);
Lanes widen_half(Lanes a, bool is_bf16);
Lanes narrow_to_half(Lanes a, bool is_bf16);

// Adds the formulas of in_f32<f, ...>, with and without .ftz. `twin` may give any NaN.
template <auto f, class... Sources>
void add_f32(Formulas& formulas, Lanes (*twin)(Sources...)) {
  formulas.emplace_back(
      lanewise<in_f32<f, false, std::conditional_t<true, float, Sources>...>>,
      [twin](Sources... sources) { return canonical(twin(any_nan(sources)...)); });
  formulas.emplace_back(
      lanewise<in_f32<f, true, std::conditional_t<true, float, Sources>...>>,
      [twin](Sources... sources) { return canonical(flush(twin(flush(any_nan(sources))...))); });
}

}  // namespace formula
}  // namespace gridlock::machine::arithmetic
