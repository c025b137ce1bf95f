// Every warp loads the tile, and the first one overwrites it. The last warp's value is stored nowhere,
// but it decides which of two numbers is, and reaches that store only through another lane.
// expect: data-race missing-barrier
#include <cstdio>

__global__ void twice(float* tile, int* signs) {
  float value;
  asm volatile("ld.global.f32 %0, [%1];" : "=f"(value) : "l"(tile + threadIdx.x % 32));  // <- here
#ifdef FIXED
  __syncthreads();
#endif
  if (threadIdx.x < 32) tile[threadIdx.x] = 2 * value;
  int sign;
  asm volatile("{.reg .pred p; mov.s32 %0, -1; setp.lt.f32 p, %1, 0.0; @p bra end; mov.s32 %0, 1; end: }"
               : "=&r"(sign) : "f"(value));
  sign = __shfl_xor_sync(~0U, sign, 5);
  if (threadIdx.x == 96) *signs = sign;
}

int main() {
  float* tile;
  int *signs, sign = 0;
  cudaMalloc(&tile, 32 * sizeof *tile);
  cudaMalloc(&signs, sizeof *signs);
  cudaMemset(tile, 0, 32 * sizeof *tile);
  twice<<<1, 128>>>(tile, signs);
  cudaMemcpy(&sign, signs, sizeof sign, cudaMemcpyDeviceToHost);
  std::puts(sign == 1 ? "ok" : "wrong");
  return sign != 1;
}
