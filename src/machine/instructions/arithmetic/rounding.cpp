#include "machine/instructions/arithmetic/rounding.h"

#include <algorithm>
#include <limits>
#include <utility>

namespace gridlock::machine::arithmetic {
namespace {

// significand * 2^exponent. Bits that were shifted out are kept as a 1 in the last place.
struct Unrounded {
  bool negative;
  int exponent;
  u128 significand;
};

int bit_width(u128 value) {
  const auto high = static_cast<u64>(value >> 64);
  return high != 0 ? 128 - std::countl_zero(high) : 64 - std::countl_zero(static_cast<u64>(value));
}

// To the left if `places` is negative.
u128 shift_right_sticky(u128 value, int places) {
  if (places <= 0) return value << -places;
  if (places >= 128) return value != 0 ? 1 : 0;
  return value >> places | (value << (128 - places) != 0 ? 1 : 0);
}

Unrounded with_width(Unrounded value, int width) {
  const int places = width - bit_width(value.significand);
  return {value.negative, value.exponent - places, value.significand << places};
}

Unrounded unpack(double finite) {
  const auto bits = std::bit_cast<u64>(finite);
  const int field = static_cast<int>(bits >> 52 & 0x7ff);
  const u64 fraction = bits & ((u64{1} << 52) - 1);
  return {bits >> 63 != 0, std::max(field, 1) - 1075,
          field != 0 ? fraction | u64{1} << 52 : fraction};
}

u64 sign_bit(Format format) { return u64{1} << (format.exponent_bits + format.fraction_bits); }
int lowest_exponent(Format format) { return 2 - (1 << (format.exponent_bits - 1)); }

u64 largest_finite(Format format) {
  return sign_bit(format) - 1 - (format.has_infinity ? u64{1} << format.fraction_bits : 1);
}

u64 round(Format format, Unrounded value, Rounding rounding, bool finite = false) {
  const u64 sign = value.negative ? sign_bit(format) : 0;
  if (value.significand == 0) return sign;
  const int top =
      std::max(value.exponent + bit_width(value.significand) - 1, lowest_exponent(format));
  const auto quarters = static_cast<u64>(
      shift_right_sticky(value.significand, top - format.fraction_bits - 2 - value.exponent));
  const bool nearest = rounding == Rounding::kNearestEven || rounding == Rounding::kNearestAway;
  const bool outwards = rounding == (value.negative ? Rounding::kDown : Rounding::kUp);
  const u64 bias = rounding == Rounding::kNearestEven ? 1 + (quarters >> 2 & 1)
                   : nearest                          ? 2
                   : outwards                         ? 3
                                                      : 0;
  // The leading bit, and any carry out of the fraction, add to the exponent.
  const u64 magnitude = (static_cast<u64>(top - lowest_exponent(format)) << format.fraction_bits) +
                        ((quarters + bias) >> 2);
  const bool may_overflow = !finite && (nearest || outwards);
  return sign | std::min(magnitude, largest_finite(format) + (may_overflow ? 1 : 0));
}

double round_to_double(Unrounded value, Rounding rounding) {
  return std::bit_cast<double>(round(kF64, value, rounding));
}

// For finite operands.
Unrounded exact_fma(double a, double b, double c) {
  const Unrounded x = unpack(a), y = unpack(b);
  Unrounded large{x.negative != y.negative, x.exponent + y.exponent, x.significand * y.significand};
  Unrounded small = unpack(c);
  if (small.significand == 0) return large;
  if (large.significand == 0) return small;
  large = with_width(large, 126);
  small = with_width(small, 126);
  if (std::pair(large.exponent, large.significand) < std::pair(small.exponent, small.significand)) {
    std::swap(large, small);
  }
  const u128 aligned = shift_right_sticky(small.significand, large.exponent - small.exponent);
  large.significand += large.negative == small.negative ? aligned : -aligned;
  return large;
}

}  // namespace

std::optional<Rounding> take_rounding(Decoder& decoder) {
  const auto index = decoder.take_one_of({"rn", "rz", "rm", "rp", "rna"});
  return index ? std::optional(static_cast<Rounding>(*index)) : std::nullopt;
}

double value_in(Format format, u64 bits) {
  if (format.exponent_bits == kF64.exponent_bits) return std::bit_cast<double>(bits);
  const u64 magnitude = bits & (sign_bit(format) - 1);
  double value = std::numeric_limits<double>::quiet_NaN();
  if (magnitude <= largest_finite(format)) {
    const u64 field_less_one = std::max<u64>(magnitude >> format.fraction_bits, 1) - 1;
    const u64 scale = field_less_one + 1023 + lowest_exponent(format) - format.fraction_bits;
    value = static_cast<double>(magnitude - (field_less_one << format.fraction_bits)) *
            std::bit_cast<double>(scale << 52);
  } else if (format.has_infinity && magnitude == largest_finite(format) + 1) {
    value = std::numeric_limits<double>::infinity();
  }
  return (bits & sign_bit(format)) != 0 ? -value : value;
}

u64 round_to(Format format, double value, Rounding rounding, bool finite) {
  if (std::isnan(value)) return sign_bit(format) - 1;
  if (std::isinf(value)) {
    return (value < 0 ? sign_bit(format) : 0) | (largest_finite(format) + (finite ? 0 : 1));
  }
  return round(format, unpack(value), rounding, finite);
}

u64 round_integer_to(Format format, s128 value, Rounding rounding) {
  return round(format, {value < 0, 0, static_cast<u128>(value < 0 ? -value : value)}, rounding);
}

double fma_rounded(double a, double b, double c, Rounding rounding) {
  if (!std::isfinite(a) || !std::isfinite(b) || !std::isfinite(c)) return std::fma(a, b, c);
  const Unrounded sum = exact_fma(a, b, c);
  if (sum.significand != 0) return round_to_double(sum, rounding);
  const bool product_negative = std::signbit(a) != std::signbit(b);
  const bool negative =
      product_negative == std::signbit(c) ? product_negative : rounding == Rounding::kDown;
  return negative ? -0.0 : 0.0;
}

double divide_rounded(double a, double b, Rounding rounding) {
  if (!std::isfinite(a) || !std::isfinite(b) || a == 0 || b == 0) return a / b;
  const Unrounded x = with_width(unpack(a), 126), y = unpack(b);
  const u128 sticky = x.significand % y.significand != 0 ? 1 : 0;
  return round_to_double(
      {x.negative != y.negative, x.exponent - y.exponent, x.significand / y.significand | sticky},
      rounding);
}

double sqrt_rounded(double a, Rounding rounding) {
  const double root = std::sqrt(a);
  if (!std::isfinite(root)) return root;
  const Unrounded excess = exact_fma(root, root, -a);
  if (excess.significand == 0 || excess.negative != (rounding == Rounding::kUp)) return root;
  return std::nextafter(root, excess.negative ? std::numeric_limits<double>::infinity() : 0);
}

}  // namespace gridlock::machine::arithmetic
