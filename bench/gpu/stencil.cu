// A 1-D heat stencil that trades its edges on every step: with neighbour_exchange, with
// grid.sync() and the cells likewise in registers, and as a graph of one launch a step. Each peer
// is timed in several shapes, and its best counts.
#include <cooperative_groups.h>

#include <gridlock/neighbour_sync.cuh>
#include <random>

#include "timing.cuh"

constexpr unsigned kSteps = 1000, kBlockCells = 8192;

__host__ __device__ inline float heat(float left, float centre, float right) {
  return 0.5f * centre + 0.25f * (left + right);
}

__device__ gridlock::neighbour_exchange<float>::state halo_state;
__device__ float block_edges[2][gridlock::max_resident_blocks][2];

struct NeighbourHalo : gridlock::neighbour_exchange<float> {
  __device__ NeighbourHalo() : neighbour_exchange(halo_state) {}
  __device__ void sync() { __syncthreads(); }
};

class GridSyncHalo {
 public:
  __device__ void send(float edge) {
    odd_ = !odd_;
    if (first() || last()) block_edges[odd_][blockIdx.x][last()] = edge;
  }
  __device__ void sync() { cooperative_groups::this_grid().sync(); }
  __device__ float receive(float otherwise) {
    const unsigned block = first() ? blockIdx.x - 1 : blockIdx.x + 1;
    return (first() || last()) && block < gridDim.x ? block_edges[odd_][block][first()] : otherwise;
  }

 private:
  __device__ static bool first() { return threadIdx.x == 0; }
  __device__ static bool last() { return threadIdx.x == blockDim.x - 1; }
  bool odd_ = false;
};

template <class Halo, unsigned kThreads>
__global__ __launch_bounds__(kThreads) void steps_on_chip(float* all) {
  constexpr unsigned kCells = kBlockCells / kThreads;
  __shared__ float firsts[2][kThreads], lasts[2][kThreads];
  const unsigned me = threadIdx.x;
  float* const mine = all + (blockIdx.x * kThreads + me) * kCells;
  float cells[kCells];
  for (unsigned i = 0; i < kCells; ++i) cells[i] = mine[i];

  Halo halo;
  for (unsigned step = 0; step < kSteps; ++step) {
    halo.send(me == 0 ? cells[0] : cells[kCells - 1]);
    firsts[step % 2][me] = cells[0];
    lasts[step % 2][me] = cells[kCells - 1];
    halo.sync();
    const float left = lasts[step % 2][(me - 1) % kThreads];
    const float right = firsts[step % 2][(me + 1) % kThreads];
    const float second = cells[1];
    float before = cells[0];
    for (unsigned i = 1; i < kCells - 1; ++i) {
      const float centre = cells[i];
      cells[i] = heat(before, centre, cells[i + 1]);
      before = centre;
    }
    const float outside = halo.receive(0);
    cells[0] = heat(me == 0 ? outside : left, cells[0], second);
    cells[kCells - 1] = heat(before, cells[kCells - 1], me == kThreads - 1 ? outside : right);
  }
  for (unsigned i = 0; i < kCells; ++i) mine[i] = cells[i];
}

__global__ void one_step(const float* __restrict__ from, float* __restrict__ to, unsigned count) {
  const unsigned i = 4 * (blockIdx.x * blockDim.x + threadIdx.x);
  const float4 c = *reinterpret_cast<const float4*>(from + i);
  const float left = i > 0 ? from[i - 1] : 0, right = i + 4 < count ? from[i + 4] : 0;
  *reinterpret_cast<float4*>(to + i) = {heat(left, c.x, c.y), heat(c.x, c.y, c.z),
                                        heat(c.y, c.z, c.w), heat(c.z, c.w, right)};
}

int main() {
  for (const unsigned blocks : {1, 8, 32, 128}) {
    const unsigned count = blocks * kBlockCells;
    std::vector<float> start(count), want;
    std::mt19937 random(1);
    for (float& cell : start) cell = 1 + random() % 1000;
    DeviceArray<float> cells(count), spare(count);

    // Every version must end with the same bits.
    const auto checked = [&](auto run) {
      cells.write(start);
      run();
      if (want.empty()) want = cells.read();
      require(cells.read() == want, "the stencils disagree");
      return measure(kSteps, run);
    };
    const auto in_graph = [&](unsigned threads) {
      const Graph graph(kSteps / 2, [&](cudaStream_t stream) {
        one_step<<<count / 4 / threads, threads, 0, stream>>>(cells.data(), spare.data(), count);
        one_step<<<count / 4 / threads, threads, 0, stream>>>(spare.data(), cells.data(), count);
      });
      return checked([&] { graph.launch(nullptr); });
    };
    const auto on_chip = [&](auto kernel, unsigned threads) {
      return checked([&] {
        check(gridlock::launch_resident(kernel, {blocks, threads}, cells.data()));
      });
    };

    const Timing graph = best({in_graph(256), in_graph(512), in_graph(1024)});
    const Timing grid_sync = best({on_chip(steps_on_chip<GridSyncHalo, 256>, 256),
                                   on_chip(steps_on_chip<GridSyncHalo, 512>, 512),
                                   on_chip(steps_on_chip<GridSyncHalo, 1024>, 1024)});
    const Timing ours = on_chip(steps_on_chip<NeighbourHalo, 256>, 256);
    report("stencil", "graph", count, ours, graph);
    report("stencil", "grid.sync", count, ours, grid_sync);
  }
}
