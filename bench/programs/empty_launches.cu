// empty_launches LAUNCHES: of a kernel that does nothing, with 1 GB allocated and written.
#include "timing.cuh"

__global__ void nothing(char*) {}

int main(int argc, char** argv) {
  constexpr size_t kBytes = size_t{1} << 30;
  const long launches = argument(argc, argv, 1, 100000);
  char* memory = allocate<char>(kBytes);
  cudaMemset(memory, 1, kBytes);
  nothing<<<1, 32>>>(memory);
  time_kernels([&] {
    for (long launch = 0; launch < launches; ++launch) nothing<<<1, 32>>>(memory);
  });
  return verdict(memory != nullptr);
}
