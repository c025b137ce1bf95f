// Four steps of a five-point stencil on two grids of 64 MB, too large for a CPU's cache.
#include <utility>

#include "timing.cuh"

constexpr int kSide = 4096, kTile = 16, kSteps = 4;

__global__ void spread(const unsigned* before, unsigned* after) {
  const int x = blockIdx.x * kTile + threadIdx.x, y = blockIdx.y * kTile + threadIdx.y;
  const auto at = [&](int x, int y) {
    return before[(y & (kSide - 1)) * kSide + (x & (kSide - 1))];
  };
  after[y * kSide + x] = at(x, y) + at(x - 1, y) + at(x + 1, y) + at(x, y - 1) + at(x, y + 1);
}

int main() {
  constexpr size_t kCells = size_t{kSide} * kSide;
  unsigned *before = allocate<unsigned>(kCells), *after = allocate<unsigned>(kCells);
  cudaMemset(before, 1, kCells * sizeof(unsigned));
  unsigned expected = 0x01010101;
  time_kernels([&] {
    for (int step = 0; step < kSteps; ++step, expected *= 5) {
      spread<<<dim3(kSide / kTile, kSide / kTile), dim3(kTile, kTile)>>>(before, after);
      std::swap(before, after);
    }
  });
  return verdict(download(before, kCells) == std::vector<unsigned>(kCells, expected));
}
