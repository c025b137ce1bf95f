// propagate_up finds minima: on a linked tree beside the usual volatile climb, and on a heap beside
// one launch a level. All are timed in graphs.
#include <gridlock/propagate_up.cuh>

#include "timing.cuh"
#include "trees.h"

constexpr unsigned kThreads = 256, kPasses = 50;

struct Minimum {
  __host__ __device__ int operator()(int a, int b) const { return a < b ? a : b; }
};

// It has no acquire, as is usual. atomicInc leaves the counters at zero, so it needs no memset.
__global__ void climb_volatile(gridlock::binary_tree tree, const unsigned* __restrict__ right,
                               volatile int* values, unsigned* arrivals) {
  const unsigned leaf = blockIdx.x * blockDim.x + threadIdx.x;
  if (leaf >= tree.leaves) return;
  for (unsigned node = tree.parent[tree.leaves - 1 + leaf]; node != tree.no_parent;) {
    if (atomicInc(&arrivals[node], 1) == 0) return;
    const unsigned parent = tree.parent[node];
    values[node] = Minimum{}(values[tree.left[node]], values[right[node]]);
    __threadfence();
    node = parent;
  }
}

__global__ void heap_level(int* values, unsigned width) {
  const unsigned node = width + blockIdx.x * blockDim.x + threadIdx.x;
  if (node >= 2 * width) return;
  const int2 children = reinterpret_cast<const int2*>(values)[node];
  values[node] = Minimum{}(children.x, children.y);
}

std::vector<int> random_values(size_t count) {
  std::vector<int> values(count);
  std::mt19937 random(2);
  for (int& value : values) value = static_cast<int>(random());
  return values;
}

// The inner nodes start wrong, and must be right after one pass and after many.
template <class Pass>
Timing time_pass(DeviceArray<int>& values, const std::vector<int>& want, Pass pass) {
  values.write(random_values(want.size()));
  pass(nullptr);
  require(values.read() == want, "a tree pass is wrong");
  const Timing timing = measure_in_graph(kPasses, pass);
  require(values.read() == want, "a repeated tree pass is wrong");
  return timing;
}

void compare_linked(TreeShape shape, unsigned leaves, const char* as_given, const char* planned) {
  const HostTree host = make_tree(shape, leaves);
  std::vector<int> want = random_values(2 * leaves - 1);
  for (auto node = host.top_down.rbegin(); node != host.top_down.rend(); ++node) {
    want[*node] = Minimum{}(want[host.left[*node]], want[host.right[*node]]);
  }
  const DeviceArray<unsigned> parent(host.parent), left(host.left), right(host.right);
  const DeviceArray<unsigned> arrivals(leaves);
  const DeviceArray<gridlock::tree_scratch> scratch(leaves - 1);
  DeviceArray<int> values(want.size());
  const gridlock::binary_tree tree{leaves, parent.data(), left.data()};
  gridlock::tree_plan<int> plan;
  check(plan.build(host.view()));

  const auto volatile_in = [&](unsigned threads) {
    return time_pass(values, want, [&](cudaStream_t stream) {
      climb_volatile<<<leaves / threads, threads, 0, stream>>>(tree, right.data(), values.data(),
                                                               arrivals.data());
    });
  };
  const Timing peer = best({volatile_in(64), volatile_in(128), volatile_in(256)});
  const Timing without_plan = time_pass(values, want, [&](cudaStream_t stream) {
    check(gridlock::propagate_up(tree, values.data(), scratch.data(), Minimum{}, stream));
  });
  const Timing with_plan = time_pass(values, want, [&](cudaStream_t stream) {
    check(gridlock::propagate_up(plan, values.data(), Minimum{}, stream));
  });
  report(as_given, "volatile", leaves, without_plan, peer);
  report(planned, "volatile", leaves, with_plan, peer);
}

void compare_heap(unsigned leaves) {
  std::vector<int> want = random_values(2 * leaves);
  for (unsigned node = leaves - 1; node > 0; --node) {
    want[node] = Minimum{}(want[2 * node], want[2 * node + 1]);
  }
  DeviceArray<int> values(want.size());
  const DeviceArray<gridlock::last_block> finish;
  const Timing peer = time_pass(values, want, [&](cudaStream_t stream) {
    for (unsigned width = leaves / 2; width > 0; width /= 2) {
      heap_level<<<(width - 1) / kThreads + 1, kThreads, 0, stream>>>(values.data(), width);
    }
  });
  const Timing ours = time_pass(values, want, [&](cudaStream_t stream) {
    check(gridlock::propagate_up(gridlock::heap_tree{leaves}, values.data(), finish.data(),
                                 Minimum{}, stream));
  });
  report("heap", "launch a level", leaves, ours, peer);
}

int main() {
  for (const unsigned leaves : {1u << 10, 1u << 14, 1u << 17, 1u << 20}) {
    compare_linked(TreeShape::kRandom, leaves, "tree/as given", "tree/planned");
    compare_linked(TreeShape::kShuffled, leaves, "shuffled tree/as given", "shuffled tree/planned");
    compare_heap(leaves);
  }
}
