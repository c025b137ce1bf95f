// Many steps of a 1-D heat stencil in one launch. The cells stay in registers, and a block trades
// only its two edge cells with its neighbours.
//
//   nvcc -std=c++17 -Iinclude examples/stencil.cu -o stencil && ./stencil [STEPS]
#include <cstdio>
#include <cstdlib>
#include <gridlock/neighbour_sync.cuh>
#include <vector>

constexpr unsigned kBlocks = 16, kThreads = 64, kCellsEach = 8;
constexpr float kOutside = 0;  // the temperature beyond both ends

__host__ __device__ float heat(float left, float centre, float right) {
  return 0.5f * centre + 0.25f * (left + right);
}

__device__ gridlock::neighbour_exchange<float>::state halo_state;

__global__ void diffuse(float* rod, int steps) {
  // Two copies, so that one barrier a step is enough.
  __shared__ float firsts[2][kThreads], lasts[2][kThreads];
  const unsigned me = threadIdx.x;
  float* const mine = rod + (blockIdx.x * kThreads + me) * kCellsEach;
  float cells[kCellsEach];
  for (unsigned i = 0; i < kCellsEach; ++i) cells[i] = mine[i];

  gridlock::neighbour_exchange<float> halo(halo_state);
  for (int step = 0; step < steps; ++step) {
    halo.send(me == 0 ? cells[0] : cells[kCellsEach - 1]);
    firsts[step % 2][me] = cells[0];
    lasts[step % 2][me] = cells[kCellsEach - 1];
    __syncthreads();

    // The inner cells, while the edges travel.
    const float second = cells[1];
    float before = cells[0];
    for (unsigned i = 1; i < kCellsEach - 1; ++i) {
      const float centre = cells[i];
      cells[i] = heat(before, centre, cells[i + 1]);
      before = centre;
    }

    const float beyond_block = halo.receive(kOutside);
    const float left = me > 0 ? lasts[step % 2][me - 1] : beyond_block;
    const float right = me < kThreads - 1 ? firsts[step % 2][me + 1] : beyond_block;
    cells[0] = heat(left, cells[0], second);
    cells[kCellsEach - 1] = heat(before, cells[kCellsEach - 1], right);
  }
  for (unsigned i = 0; i < kCellsEach; ++i) mine[i] = cells[i];
}

std::vector<float> diffuse_on_cpu(std::vector<float> rod, int steps) {
  for (int step = 0; step < steps; ++step) {
    const std::vector<float> old = rod;
    for (size_t i = 0; i < rod.size(); ++i) {
      rod[i] =
          heat(i > 0 ? old[i - 1] : kOutside, old[i], i + 1 < old.size() ? old[i + 1] : kOutside);
    }
  }
  return rod;
}

void check(cudaError_t error) {
  if (error == cudaSuccess) return;
  std::fprintf(stderr, "%s\n", cudaGetErrorString(error));
  std::exit(1);
}

int main(int count, char** arguments) {
  const int steps = count > 1 ? std::atoi(arguments[1]) : 100;
  std::vector<float> start(kBlocks * kThreads * kCellsEach), got(start.size());
  for (size_t i = 0; i < start.size(); ++i) start[i] = 1 + i * 37 % 101;

  const size_t bytes = start.size() * sizeof(float);
  float* rod;
  check(cudaMalloc(&rod, bytes));
  check(cudaMemcpy(rod, start.data(), bytes, cudaMemcpyHostToDevice));
  check(gridlock::launch_resident(diffuse, {kBlocks, kThreads}, rod, steps));
  check(cudaMemcpy(got.data(), rod, bytes, cudaMemcpyDeviceToHost));
  check(cudaFree(rod));

  // The weights are powers of two, so fusing a multiply and an add changes no bit.
  const bool right = got == diffuse_on_cpu(start, steps);
  std::puts(right ? "ok" : "wrong");
  return !right;
}
