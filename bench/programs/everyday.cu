// everyday KERNEL: a kernel of a common kind on 2^24 elements, with accesses less regular than
// those of the workloads. KERNEL is transpose, sum, pixels or scatter.
#include <string>

#include "timing.cuh"

constexpr unsigned kSide = 4096, kCount = kSide * kSide, kThreads = 256, kTile = 32;

__device__ unsigned thread_index() { return blockIdx.x * blockDim.x + threadIdx.x; }

__global__ void number(unsigned* words) { words[thread_index()] = thread_index(); }

__global__ void transpose(const unsigned* from, unsigned* to) {
  __shared__ unsigned tile[kTile][kTile + 1];
  const unsigned x = blockIdx.x * kTile, y = blockIdx.y * kTile;
  for (unsigned row = threadIdx.y; row < kTile; row += blockDim.y) {
    tile[row][threadIdx.x] = from[(y + row) * kSide + x + threadIdx.x];
  }
  __syncthreads();
  for (unsigned row = threadIdx.y; row < kTile; row += blockDim.y) {
    to[(x + row) * kSide + y + threadIdx.x] = tile[threadIdx.x][row];
  }
}

__global__ void sum(const unsigned* terms, unsigned* total) {
  __shared__ unsigned partial[kThreads];
  partial[threadIdx.x] = terms[thread_index()];
  __syncthreads();
  for (unsigned half = kThreads / 2; half >= 32; half /= 2) {
    if (threadIdx.x < half) partial[threadIdx.x] += partial[threadIdx.x + half];
    __syncthreads();
  }
  if (threadIdx.x >= 32) return;
  unsigned own = partial[threadIdx.x];
  for (unsigned half = 16; half > 0; half /= 2) own += __shfl_xor_sync(~0U, own, half);
  if (threadIdx.x == 0) atomicAdd(total, own);
}

// Inverts three of each pixel's four bytes, in place.
__global__ void pixels(unsigned char* bytes) {
  for (unsigned channel = 0; channel < 3; ++channel) bytes[4 * thread_index() + channel] ^= 0xFF;
}

__host__ __device__ unsigned shuffled(unsigned index) { return index * 2654435761U % kCount; }

__global__ void scatter(const unsigned* from, unsigned* to) {
  to[shuffled(thread_index())] = from[thread_index()];
}

template <class Right>
int verdict_on(const unsigned* words, Right right) {
  const std::vector<unsigned> got = download(words, kCount);
  bool all = true;
  for (unsigned i = 0; i < kCount; ++i) all &= right(i, got[i]);
  return verdict(all);
}

int main(int argc, char** argv) {
  constexpr unsigned kBlocks = kCount / kThreads;
  const std::string kernel = argc > 1 ? argv[1] : "";
  unsigned *in = allocate<unsigned>(kCount), *out = allocate<unsigned>(kCount);
  number<<<kBlocks, kThreads>>>(in);
  if (kernel == "transpose") {
    const dim3 tiles(kSide / kTile, kSide / kTile), threads(kTile, kThreads / kTile);
    time_kernels([&] { transpose<<<tiles, threads>>>(in, out); });
    return verdict_on(
        out, [](unsigned i, unsigned got) { return got == i % kSide * kSide + i / kSide; });
  }
  if (kernel == "sum") {
    cudaMemset(out, 0, sizeof(unsigned));
    time_kernels([&] { sum<<<kBlocks, kThreads>>>(in, out); });
    return verdict(download(out, 1)[0] == kCount / 2 * (kCount - 1));
  }
  if (kernel == "pixels") {
    time_kernels([&] { pixels<<<kBlocks, kThreads>>>(reinterpret_cast<unsigned char*>(in)); });
    return verdict_on(in, [](unsigned i, unsigned got) { return got == (i ^ 0xFFFFFF); });
  }
  time_kernels([&] { scatter<<<kBlocks, kThreads>>>(in, out); });
  return verdict_on(out, [](unsigned i, unsigned got) { return shuffled(got) == i; });
}
