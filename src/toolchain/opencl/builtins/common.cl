// The built-in functions that libclc lacks, or gets wrong for a checker. The files of this folder
// are compiled as one, with no line information, so that their code takes its caller's line.

#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable

#define BUILTIN __attribute__((overloadable))

// Each calls EACH(type, ...) for a family of types.
#define VECTORS(EACH, T, ...) \
  EACH(T##2, __VA_ARGS__)     \
  EACH(T##3, __VA_ARGS__)     \
  EACH(T##4, __VA_ARGS__)     \
  EACH(T##8, __VA_ARGS__)     \
  EACH(T##16, __VA_ARGS__)
#define ALL_WIDTHS(EACH, T) EACH(T, T) VECTORS(EACH, T, T)
#define INTEGERS(EACH)     \
  ALL_WIDTHS(EACH, char)   \
  ALL_WIDTHS(EACH, uchar)  \
  ALL_WIDTHS(EACH, short)  \
  ALL_WIDTHS(EACH, ushort) \
  ALL_WIDTHS(EACH, int)    \
  ALL_WIDTHS(EACH, uint)   \
  ALL_WIDTHS(EACH, long)   \
  ALL_WIDTHS(EACH, ulong)
#define NUMBERS(EACH) INTEGERS(EACH) ALL_WIDTHS(EACH, float) ALL_WIDTHS(EACH, double)
