"""Calls each built-in function of OpenCL C on fixed inputs, and saves the results by expression.

Usage: call_builtins.py RESULTS.npz
"""

import sys

import numpy as np
import pyopencl as cl

COUNT = 64  # work-items, in one group
INTEGERS = {
    "char": np.int8, "uchar": np.uint8, "short": np.int16, "ushort": np.uint16,
    "int": np.int32, "uint": np.uint32, "long": np.int64, "ulong": np.uint64,
}  # fmt: skip
FLOATS = {"float": np.float32, "double": np.float64}
TYPES = INTEGERS | FLOATS
MODES = ["", "_rte", "_rtz", "_rtp", "_rtn"]


def calls(names, arguments):
    return [f"{name}({arguments})" for name in names.split()]


# x, y and z are any numbers; p and q are positive and moderate; n is a small int.
MATH = [
    *calls("acos acosh acospi asin asinh asinpi atan atanh atanpi cbrt ceil cos cosh cospi", "x"),
    *calls("erf erfc exp exp2 exp10 expm1 fabs floor lgamma log log2 log10 log1p logb rint", "x"),
    *calls("round rsqrt sin sinh sinpi sqrt tan tanh tanpi tgamma trunc", "x"),
    *calls("degrees radians sign", "x"),
    *calls("atan2 atan2pi copysign fdim fmax fmin fmod hypot maxmag minmag nextafter", "x, y"),
    *calls("pow powr remainder", "x, y"),
    *calls("ldexp pown rootn", "x, n"),
    *calls("max min step", "p, q"),
    "fma(x, y, z)", "mad(p, q, p)", "clamp(p, q, q + 1)", "mix(p, q, p / 16)",
    "smoothstep(p, p + 4, q)", "smoothstep((E)1, (E)9, q)", "x / y", "nan((U)1)",
    "fract(x, &t)", "(fract(x, &t), t)", "modf(x, &t)", "(modf(x, &t), t)",
    "sincos(x, &t)", "(sincos(x, &t), t)", "frexp(x, &i)", "(frexp(p, &i), TO(i))",
    "remquo(x, y, &i)", "(remquo(p, q, &i), TO(i & 7))", "(lgamma_r(p - 5, &i), TO(i))",
    "TO(ilogb(p))", "bitselect(p, q, q)", "select(x, y, (U)1 << (8 * sizeof(E) - 1))",
    *(f"TO({call})" for call in calls("isfinite isinf isnan isnormal signbit", "x")),
    *(f"TO({call})" for call in calls("isequal isnotequal isgreater isgreaterequal", "x, y")),
    *(f"TO({call})" for call in calls("isless islessequal islessgreater", "x, y")),
    *(f"TO({call})" for call in calls("isordered isunordered", "x, y")),
    "(T)dot(p, q)", "(T)length(p)", "(T)distance(p, q)", "normalize(p)",
]  # fmt: skip
ROUGH = "cos exp exp2 exp10 log log2 log10 recip rsqrt sin sqrt"
ROUGH_MATH = [
    *(call for kind in ("half_", "native_") for name in ROUGH.split()
      for call in calls(kind + name, "p")),
    *calls("half_tan native_tan", "p / 8"),
    *calls("half_divide half_powr native_divide native_powr", "p, q"),
    "(T)fast_length(p)", "(T)fast_distance(p, q)", "fast_normalize(p)",
]  # fmt: skip
DOUBLE_VECTORS = ["smoothstep(1.0, 9.0, q)", "sin(x)", "ldexp(x, n)", "ldexp(x, 3)", "tgamma(x)"]
INTEGER = [
    "TO(abs(x))", "TO(abs_diff(x, y))", "clamp(x, min(y, z), max(y, z))",
    *calls("clz popcount", "x"),
    *calls("add_sat sub_sat hadd rhadd mul_hi rotate", "x, y"),
    *calls("mad_hi mad_sat bitselect select", "x, y, z"),
    "x / (y & (E)63 | (E)1)", "x % (y & (E)63 | (E)1)", "x << (y & (E)7)", "x >> (y & (E)7)",
]  # fmt: skip
VECTORS = [
    "(T)any(x)", "(T)all(x)", "shuffle(x, as_uint16(y))", "shuffle2(x, y, as_uint16(z))",
    "mul24(x >> 9, n)", "mad24(x >> 9, n, n)", "upsample(convert_short16(x), convert_ushort16(y))",
    "TO(upsample(convert_char16(x), convert_uchar16(y)))",
    "TO(upsample(x, as_uint16(y)) >> 16)", "TO(vload_half16(me, (global half*)xs) > 1)",
    "as_int16(convert_float16_rtz(x))", "as_int16(convert_float16_rtp(convert_long16(x) << 9))",
]  # fmt: skip


def conversions(source):
    def to(kind, value, suffixes):
        return [f"as_long(convert_{kind}{suffix}({value}))" for suffix in suffixes]

    reals = [f"(long)as_int(convert_float{mode}(x))" for mode in MODES] + to("double", "x", MODES)
    if source in INTEGERS:
        return reals + [f"(long)convert_{kind}_sat(x)" for kind in INTEGERS]
    saturated = [
        f"(long)convert_{kind}_sat{mode}(isnan(x) ? 0 : x)" for kind in INTEGERS for mode in MODES
    ]
    rounded = [f"(long)convert_int{mode}(p - q)" for mode in MODES]
    halves = [f"(vstore_half{mode}(isnan(x) ? 0 : x, 0, (half*)&h), (long)h)" for mode in MODES]
    return reals + saturated + rounded + halves


def inputs(dtype, count, seed):
    random = np.random.default_rng(seed)
    if np.issubdtype(dtype, np.integer):
        limits = np.iinfo(dtype)
        edges = [0, 1, 2, limits.max, limits.max - 1, limits.min, limits.min + 1]
        values = random.integers(limits.min, limits.max, count, dtype)
    else:
        edges = [0, -0.0, 1, -1, 0.5, -0.5, 1.5, 2.5, -2.5, 3, 1e-20, 1e20, np.inf, -np.inf, np.nan]
        values = random.uniform(-1, 1, count) * random.choice([1, 1, 4, 60, 1e5], count)
    values[random.permutation(count // 2)[: len(edges)]] = np.array(edges, dtype)
    return values.astype(dtype)


def evaluate(queue, element, width, expressions, result=None):
    """Gives each expression's values. In one, T is the vector type and E its element."""
    suffix = "" if width == 1 else str(width)
    dtype, result = TYPES[element], result or element

    def load(array):
        return f"{array}[me]" if width == 1 else f"vload{width}(me, {array})"

    def store(row, value):
        at = f"{row * COUNT} + me"
        return f"out[{at}] = {value};" if width == 1 else f"vstore{width}({value}, {at}, out);"

    source = f"""
        typedef {element} E; typedef {element}{suffix} T;
        typedef {"ulong" if element == "double" else "uint"}{suffix} U;
        #define TO convert_{element}{suffix}
        kernel void evaluate(global {result}* out, global E* xs, global E* ys, global E* zs,
                             global E* ps, global E* qs, global int* ns) {{
          const int me = get_global_id(0);
          const T x = {load("xs")}, y = {load("ys")}, z = {load("zs")};
          const T p = {load("ps")}, q = {load("qs")};
          const int{suffix} n = {load("ns")};
          T t; int{suffix} i; ushort h;
          {" ".join(store(row, value) for row, value in enumerate(expressions))}
        }}"""
    count, random = COUNT * width, np.random.default_rng(0)
    arrays = [inputs(dtype, count, seed) for seed in (1, 2, 3)]
    arrays += [random.uniform(0.1, 9, count).astype(dtype) for _ in "pq"]
    arrays.append(random.integers(-5, 6, count, np.int32))
    out = np.zeros((len(expressions), count), TYPES[result])
    flags = cl.mem_flags.COPY_HOST_PTR
    buffers = [cl.Buffer(queue.context, flags, hostbuf=array) for array in [out, *arrays]]
    cl.Program(queue.context, source).build("-w").evaluate(queue, (COUNT,), (COUNT,), *buffers)
    cl.enqueue_copy(queue, out, buffers[0])
    return {f"{element}{suffix}: {text}": row for text, row in zip(expressions, out)}


def main():
    queue = cl.CommandQueue(cl.create_some_context(interactive=False))
    results = evaluate(queue, "float", 1, MATH + ROUGH_MATH)
    results |= evaluate(queue, "double", 1, MATH)
    results |= evaluate(queue, "float", 3, [*ROUGH_MATH, *MATH[-24:], "cross(rint(p), rint(q))"])
    results |= evaluate(queue, "double", 2, [*DOUBLE_VECTORS, *MATH[-18:]])
    results |= evaluate(queue, "int", 16, VECTORS)
    for element, width in zip(INTEGERS, [4, 1, 1, 2, 1, 3, 1, 2]):
        results |= evaluate(queue, element, width, INTEGER)
    for element in ("float", "double", "int", "uint", "long", "ulong"):
        results |= evaluate(queue, element, 1, conversions(element), "long")
    np.savez(sys.argv[1], **{name.replace("/", "÷"): row for name, row in results.items()})


if __name__ == "__main__":
    main()
