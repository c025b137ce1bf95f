// The toolkit's math library builds on .approx, directed rounding and carries. Its results must be
// as near the host's as CUDA promises.
#include <cfloat>
#include <cmath>
#include <cstdio>

constexpr int kFunctions = 16, kPoints = 256;

template <class T>
__host__ __device__ T evaluate(int function, T x) {
  switch (function) {
    case 0:
      return exp(x);
    case 1:
      return log(x);
    case 2:
      return sin(x);
    case 3:
      return cos(x * T{1 << 30});  // takes the long argument reduction
    case 4:
      return tan(x);
    case 5:
      return pow(x, T{2.5});
    case 6:
      return tanh(x / 8);
    case 7:
      return erf(x / 8);
    case 8:
      return cbrt(x);
    case 9:
      return atan2(x, T{3});
    case 10:
      return asin(x / 64);
    case 11:
      return log1p(x);
    case 12:
      return expm1(-x);
    case 13:
      return fmod(x * 1024, T{0.75});
    case 14:
      return hypot(x, T{7});
    default:
      return round(x * 4);
  }
}

template <class T>
__host__ __device__ T point(int index) {
  return static_cast<T>(index * index + 1) / 1024;
}

template <class T>
__global__ void tabulate(T* table) {
  table[blockIdx.x * kPoints + threadIdx.x] = evaluate(blockIdx.x, point<T>(threadIdx.x));
}

template <class T>
int count_wrong(T epsilon) {
  T* table = nullptr;
  cudaMallocManaged(&table, kFunctions * kPoints * sizeof(T));
  tabulate<<<kFunctions, kPoints>>>(table);
  cudaDeviceSynchronize();
  int wrong = 0;
  for (int i = 0; i < kFunctions * kPoints; ++i) {
    const double expected = evaluate<double>(i / kPoints, point<T>(i % kPoints));
    if (fabs(table[i] - expected) <= 4 * epsilon * fabs(expected)) continue;
    std::printf("function %d, point %d: %a, not %a\n", i / kPoints, i % kPoints, table[i],
                expected);
    ++wrong;
  }
  return wrong;
}

int main() { std::puts(count_wrong(FLT_EPSILON) + count_wrong(DBL_EPSILON) == 0 ? "ok" : "wrong"); }
