// Arithmetic that libclc leaves undefined, or defines in a way that the PTX back end rejects.

// The vector forms of a function of one float.
#define BY_HALVES(T, name) \
  BUILTIN T name(T x) { return (T)(name(x.lo), name(x.hi)); }
#define FLOAT_VECTORS(name)                                                 \
  BY_HALVES(float2, name)                                                   \
  BUILTIN float3 name(float3 x) { return (float3)(name(x.xy), name(x.z)); } \
  BY_HALVES(float4, name)                                                   \
  BY_HALVES(float8, name)                                                   \
  BY_HALVES(float16, name)

#define APPROXIMATE(name, opcode)                    \
  BUILTIN float name(float x) {                      \
    __asm__(opcode ".approx.f32 %0, %0;" : "+f"(x)); \
    return x;                                        \
  }                                                  \
  FLOAT_VECTORS(name)

APPROXIMATE(native_sin, "sin")
APPROXIMATE(native_cos, "cos")
APPROXIMATE(native_exp2, "ex2")
APPROXIMATE(native_log2, "lg2")

#define FLOAT_FUNCTIONS(T, Element)                                             \
  BUILTIN T native_tan(T x) { return native_sin(x) / native_cos(x); }           \
  BUILTIN T native_exp(T x) { return native_exp2(x * M_LOG2E_F); }              \
  BUILTIN T native_exp10(T x) { return native_exp2(x * (M_LN10_F / M_LN2_F)); } \
  BUILTIN T native_log(T x) { return native_log2(x) * M_LN2_F; }                \
  BUILTIN T native_log10(T x) { return native_log2(x) * (M_LN2_F / M_LN10_F); } \
  BUILTIN T native_powr(T x, T y) { return native_exp2(y * native_log2(x)); }

ALL_WIDTHS(FLOAT_FUNCTIONS, float)

#define INTEGER_FUNCTIONS(T, Element)                          \
  BUILTIN T mad_hi(T a, T b, T c) { return mul_hi(a, b) + c; } \
  BUILTIN T ctz(T x) { return popcount((T)(~x & (x - (Element)1))); }

INTEGERS(INTEGER_FUNCTIONS)

#define SMOOTHSTEP(T, Element)                             \
  BUILTIN T smoothstep(Element from, Element to, T x) {    \
    const T t = clamp((x - from) / (to - from), 0.0, 1.0); \
    return t * t * (3.0 - 2.0 * t);                        \
  }

VECTORS(SMOOTHSTEP, double, double)
