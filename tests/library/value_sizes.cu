// The tree passes and look_back, on values of odd sizes and alignments.
#include <cstring>
#include <gridlock/look_back.cuh>
#include <gridlock/propagate_up.cuh>

#include "../../bench/gpu/support.cuh"
#include "../../bench/gpu/trees.h"

constexpr unsigned kLeaves = 100, kBlocks = 40;

template <unsigned kSize, unsigned kAlignment>
struct alignas(kAlignment) Bytes {
  bool operator==(const Bytes& other) const { return std::memcmp(byte, other.byte, kSize) == 0; }
  unsigned char byte[kSize];
};

// Associative if the weight is 1, and otherwise not commutative.
template <unsigned kWeight>
struct WeightedSum {
  template <class T>
  __host__ __device__ T operator()(T a, const T& b) const {
#pragma unroll 1
    for (unsigned i = 0; i < sizeof(T); ++i) a.byte[i] += kWeight * b.byte[i];
    return a;
  }
};

template <class T>
std::vector<T> random_values(unsigned count) {
  std::vector<T> values(count);
  std::mt19937 random(1);
  for (T& value : values) std::generate_n(value.byte, sizeof(T), std::ref(random));
  return values;
}

template <class T>
void check_tree_passes() {
  const WeightedSum<3> op;
  const HostTree host = make_tree(TreeShape::kShuffled, kLeaves);
  std::vector<T> want = random_values<T>(2 * kLeaves - 1);
  const DeviceArray<T> as_given(want), planned(want);
  for (auto node = host.top_down.rbegin(); node != host.top_down.rend(); ++node) {
    want[*node] = op(want[host.left[*node]], want[host.right[*node]]);
  }
  const DeviceArray<unsigned> parent(host.parent), left(host.left);
  const DeviceArray<gridlock::tree_scratch> scratch(kLeaves - 1);
  check(gridlock::propagate_up(gridlock::binary_tree{kLeaves, parent.data(), left.data()},
                               as_given.data(), scratch.data(), op));
  gridlock::tree_plan<T> plan;
  check(plan.build(host.view()));
  check(gridlock::propagate_up(plan, planned.data(), op));
  require(as_given.read() == want && planned.read() == want, "a tree pass is wrong");
}

template <class T>
__global__ void scan(typename gridlock::look_back<T, kBlocks>::state* state, const T* in, T* out) {
  gridlock::look_back<T, kBlocks> blocks(*state);
  const T before = blocks.exclusive_scan(in[blocks.rank()], T{}, WeightedSum<1>{});
  if (threadIdx.x == blockDim.x - 1) out[blocks.rank()] = before;
}

template <class T>
void check_look_back() {
  std::vector<T> want = random_values<T>(kBlocks);
  const DeviceArray<T> in(want), out(kBlocks);
  std::exclusive_scan(want.begin(), want.end(), want.begin(), T{}, WeightedSum<1>{});
  const DeviceArray<typename gridlock::look_back<T, kBlocks>::state> state;
  scan<<<kBlocks, 40>>>(state.data(), in.data(), out.data());
  check(cudaGetLastError());
  require(out.read() == want, "a scan is wrong");
}

int main() {
  check_tree_passes<Bytes<3, 1>>();
  check_tree_passes<Bytes<24, 4>>();
  check_tree_passes<Bytes<96, 32>>();
  check_look_back<Bytes<3, 1>>();
  check_look_back<Bytes<24, 4>>();
  std::puts("ok");
}
