// An inclusive sum of 32-bit words, written on look_back, beside CUB's DeviceScan.
#include <cub/device/device_scan.cuh>
#include <gridlock/look_back.cuh>
#include <numeric>
#include <random>

#include "timing.cuh"

constexpr unsigned kPasses = 10, kThreads = 256, kWarps = kThreads / 32, kAllLanes = ~0u;

__device__ gridlock::look_back<unsigned>::state scan_state;

__device__ unsigned sum_up_to_lane(unsigned value) {
  for (unsigned distance = 1; distance < 32; distance *= 2) {
    const unsigned lower = __shfl_up_sync(kAllLanes, value, distance);
    if (threadIdx.x % 32 >= distance) value += lower;
  }
  return value;
}

// A warp keeps kRows rows of 32 vectors in registers. The tile's total goes out first, so that
// later blocks wait as little as they can.
template <unsigned kRows>
__global__ __launch_bounds__(kThreads, 3) void scan(const uint4* in, uint4* out, unsigned vectors) {
  gridlock::look_back<unsigned> blocks(scan_state);
  const unsigned lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  const unsigned first = (blocks.rank() * kWarps + warp) * kRows * 32 + lane;
  uint4 rows[kRows];
  for (unsigned row = 0; row < kRows; ++row) {
    rows[row] = first + row * 32 < vectors ? __ldcs(&in[first + row * 32]) : uint4{};
  }
  unsigned total = 0;
  for (const uint4 items : rows) total += items.x + items.y + items.z + items.w;

  __shared__ unsigned of_warp[kWarps];
  total = sum_up_to_lane(total);
  if (lane == 31) of_warp[warp] = total;
  __syncthreads();
  unsigned before = 0, of_tile = 0;
  for (unsigned other = 0; other < kWarps; ++other) {
    if (other == warp) before = of_tile;
    of_tile += of_warp[other];
  }
  before += blocks.exclusive_scan(of_tile, 0, [](unsigned a, unsigned b) { return a + b; });

  for (unsigned row = 0; row < kRows; ++row) {
    const uint4 items = rows[row];
    const unsigned last = before + sum_up_to_lane(items.x + items.y + items.z + items.w);
    const uint4 sums{last - items.w - items.z - items.y, last - items.w - items.z, last - items.w,
                     last};
    if (first + row * 32 < vectors) __stcs(&out[first + row * 32], sums);
    before = __shfl_sync(kAllLanes, last, 31);
  }
}

template <unsigned kRows>
void compare(unsigned count) {
  std::vector<unsigned> want(count);
  std::generate(want.begin(), want.end(), std::minstd_rand(1));
  DeviceArray<unsigned> in(want), out(count);
  std::partial_sum(want.begin(), want.end(), want.begin());

  const auto time = [&](auto pass) {
    out.clear();
    const Timing timing = measure_in_graph(kPasses, pass);
    require(out.read() == want, "a scan is wrong");
    return timing;
  };
  size_t bytes = 0;
  check(cub::DeviceScan::InclusiveSum(nullptr, bytes, in.data(), out.data(), count));
  const DeviceArray<char> storage(bytes);
  const Timing peer = time([&](cudaStream_t stream) {
    check(
        cub::DeviceScan::InclusiveSum(storage.data(), bytes, in.data(), out.data(), count, stream));
  });
  const Timing ours = time([&](cudaStream_t stream) {
    scan<kRows><<<(count / 4 - 1) / (kThreads * kRows) + 1, kThreads, 0, stream>>>(
        reinterpret_cast<const uint4*>(in.data()), reinterpret_cast<uint4*>(out.data()), count / 4);
  });
  report("scan", "DeviceScan", count, ours, peer);
}

int main() {
  compare<4>(1u << 17);
  compare<4>(1u << 20);
  compare<12>(1u << 23);
  compare<12>(1u << 26);
}
