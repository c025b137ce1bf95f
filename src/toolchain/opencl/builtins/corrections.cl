// Functions for which libclc gives wrong results at the edges of their ranges.

#define WIDTHS(EACH, ...) \
  EACH(2, __VA_ARGS__)    \
  EACH(3, __VA_ARGS__)    \
  EACH(4, __VA_ARGS__)    \
  EACH(8, __VA_ARGS__)    \
  EACH(16, __VA_ARGS__)

// Returns the vector whose element i is `element`.
#define RETURN_EACH(Element, width, element)           \
  Element##width result = 0;                           \
  for (int i = 0; i < width; ++i) result[i] = element; \
  return result;

// Conversions that round in a direction: libclc fails near the largest integers.
#define CONVERT_VECTOR(width, To, From, mode)                  \
  BUILTIN To##width convert_##To##width##mode(From##width x) { \
    RETURN_EACH(To, width, convert_##To##mode(x[i]))           \
  }
#define CONVERT(To, to_register, From, from_register, mode, instruction)          \
  BUILTIN To convert_##To##mode(From x) {                                         \
    To result;                                                                    \
    __asm__(instruction " %0, %1;" : "=" to_register(result) : from_register(x)); \
    return result;                                                                \
  }                                                                               \
  WIDTHS(CONVERT_VECTOR, To, From, mode)
#define CONVERSIONS(mode, rounding)                                \
  CONVERT(float, "f", int, "r", mode, "cvt" rounding ".f32.s32")   \
  CONVERT(float, "f", uint, "r", mode, "cvt" rounding ".f32.u32")  \
  CONVERT(float, "f", long, "l", mode, "cvt" rounding ".f32.s64")  \
  CONVERT(float, "f", ulong, "l", mode, "cvt" rounding ".f32.u64") \
  CONVERT(double, "d", long, "l", mode, "cvt" rounding ".f64.s64") \
  CONVERT(double, "d", ulong, "l", mode, "cvt" rounding ".f64.u64")

CONVERSIONS(_rtz, ".rz")
CONVERSIONS(_rtn, ".rm")
CONVERSIONS(_rtp, ".rp")

// Stores of halves that round away from zero: libclc loses numbers below the smallest half.
#define STORE_HALVES(width, T, mode, space)                                           \
  BUILTIN void vstore_half##width##mode(T##width x, size_t offset, space half* to) {  \
    for (int i = 0; i < width; ++i) vstore_half##mode(x[i], offset* width + i, to);   \
  }                                                                                   \
  BUILTIN void vstorea_half##width##mode(T##width x, size_t offset, space half* to) { \
    vstore_half##width##mode(x, 0, to + offset * vec_step(x));                        \
  }
#define STORE_HALF(T, from_register, mode, instruction, space)         \
  BUILTIN void vstore_half##mode(T x, size_t offset, space half* to) { \
    ushort bits;                                                       \
    __asm__(instruction " %0, %1;" : "=h"(bits) : from_register(x));   \
    ((space ushort*)to)[offset] = bits;                                \
  }                                                                    \
  WIDTHS(STORE_HALVES, T, mode, space)
#define STORES_OF_HALVES(space)                          \
  STORE_HALF(float, "f", _rtn, "cvt.rm.f16.f32", space)  \
  STORE_HALF(float, "f", _rtp, "cvt.rp.f16.f32", space)  \
  STORE_HALF(double, "d", _rtn, "cvt.rm.f16.f64", space) \
  STORE_HALF(double, "d", _rtp, "cvt.rp.f16.f64", space)

STORES_OF_HALVES(global)
STORES_OF_HALVES(local)
STORES_OF_HALVES(generic)

// libclc misses some overflows.
BUILTIN long mad_sat(long a, long b, long c) {
  const ulong low = (ulong)a * (ulong)b + (ulong)c;
  const long high = mul_hi(a, b) + (c >> 63) + (low < (ulong)c);
  if (high == (long)low >> 63) return low;
  return high < 0 ? LONG_MIN : LONG_MAX;
}

static double two_to(int exponent) { return as_double((long)(exponent + 1023) << 52); }

// libclc turns a NaN into an infinity. Only the last product here can round.
BUILTIN double ldexp(double x, int by) {
  int exponent;
  const double fraction = frexp(x, &exponent);
  exponent = clamp(exponent + clamp(by, -4000, 4000), -1100, 1100);
  return fraction * two_to(exponent / 2) * two_to(exponent - exponent / 2);
}

// Gamma of x + error by Stirling's series, for x from 12 to 200, divided by x^((x - 1/2) / 2).
static double stirling(double x, double error) {
  const double r = 1 / (x * x);
  const double series =
      1.0 / 12 + r * (-1.0 / 360 +
                      r * (1.0 / 1260 +
                           r * (-1.0 / 1680 + r * (1.0 / 1188 + r * (-691.0 / 360360 + r / 156)))));
  return sqrt(2 * M_PI) * exp(series / x + error * log(x)) * exp(-x) * pow(x, x / 2 - 0.25);
}

// libclc overflows for large negative arguments, where the result is tiny.
BUILTIN double tgamma(double x) {
  if (x == 0) return 1 / x;
  if (isnan(x) || (x < 0 && x == floor(x))) return NAN;
  double shifted = fmin(fabs(x), 200.0), product = 1, error = 0;
  if (shifted < 12) {
    const double steps = ceil(12 - shifted);
    for (int step = 0; step < steps; ++step) product *= fabs(x) + step;
    shifted += steps;
    error = fabs(x) - (shifted - steps);
  }
  // Two factors, since gamma of -x may overflow where gamma of x is still above zero.
  const double first = stirling(shifted, error), second = pow(shifted, shifted / 2 - 0.25);
  if (x > 0) return first * second / product;
  return M_PI / sinpi(x) / first / second * (product / -x);
}

BUILTIN float tgamma(float x) { return tgamma((double)x); }

// For float, libclc gives some poles the wrong sign.
BUILTIN float lgamma(float x) {
  int sign;
  return lgamma_r((double)x, &sign);
}

#define CORRECTED_VECTORS(width, ...)                                                        \
  BUILTIN long##width mad_sat(long##width a, long##width b, long##width c){                  \
      RETURN_EACH(long, width, mad_sat(a[i], b[i], c[i]))} BUILTIN double##width             \
  ldexp(double##width x,                                                                     \
        int##width by){RETURN_EACH(double, width, ldexp(x[i], by[i]))} BUILTIN double##width \
  ldexp(double##width x, int by) {                                                           \
    return ldexp(x, (int##width)by);                                                         \
  }                                                                                          \
  BUILTIN double##width tgamma(double##width x){                                             \
      RETURN_EACH(double, width, tgamma(x[i]))} BUILTIN float##width                         \
  tgamma(float##width x){RETURN_EACH(float, width, tgamma(x[i]))} BUILTIN float##width       \
  lgamma(float##width x) {                                                                   \
    RETURN_EACH(float, width, lgamma(x[i]))                                                  \
  }

WIDTHS(CORRECTED_VECTORS)
