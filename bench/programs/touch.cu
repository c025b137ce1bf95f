// touch THREADS LAUNCHES WORDS_PER_THREAD: each launch reads and writes every word once.
#include "timing.cuh"

__global__ void increment(unsigned* words, size_t count) {
  const size_t threads = size_t{gridDim.x} * blockDim.x;
  for (size_t at = blockIdx.x * blockDim.x + threadIdx.x; at < count; at += threads) ++words[at];
}

int main(int argc, char** argv) {
  const long threads = argument(argc, argv, 1, 1 << 20), launches = argument(argc, argv, 2, 1);
  const size_t count = threads * argument(argc, argv, 3, 1);
  unsigned* words = allocate<unsigned>(count);
  cudaMemset(words, 0, count * sizeof(unsigned));
  time_kernels([&] {
    for (long launch = 0; launch < launches; ++launch)
      increment<<<threads / 256, 256>>>(words, count);
  });
  return verdict(download(words + count - 1, 1)[0] == launches);
}
