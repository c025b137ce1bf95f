// Refits the 24-byte boxes of a BVH, in the program's own nodes: with climb and with a plan, beside
// the usual volatile climb. Both climbs are timed in several block sizes, and the best counts.
#include <cstring>
#include <gridlock/climb.cuh>
#include <gridlock/propagate_up.cuh>

#include "timing.cuh"
#include "trees.h"

constexpr unsigned kPasses = 20;

struct Box {
  float low[3], high[3];
};

struct Node {
  Box box;
  unsigned parent, left, right;
};

struct Merge {
  __host__ __device__ Box operator()(Box a, const Box& b) const {
    for (int axis = 0; axis < 3; ++axis) {
      a.low[axis] = fminf(a.low[axis], b.low[axis]);
      a.high[axis] = fmaxf(a.high[axis], b.high[axis]);
    }
    return a;
  }
};

__device__ Box read_volatile(const volatile Box& box) {
  return {{box.low[0], box.low[1], box.low[2]}, {box.high[0], box.high[1], box.high[2]}};
}

// It has no acquire, as is usual. atomicInc leaves the counters at zero, so it needs no memset.
__global__ void refit_volatile(Node* nodes, unsigned leaves, unsigned* arrivals) {
  const unsigned leaf = blockIdx.x * blockDim.x + threadIdx.x;
  if (leaf >= leaves) return;
  for (unsigned node = nodes[leaves - 1 + leaf].parent; node != gridlock::no_node;) {
    if (atomicInc(&arrivals[node], 1) == 0) return;
    const unsigned parent = nodes[node].parent, left = nodes[node].left, right = nodes[node].right;
    nodes[node].box = Merge{}(read_volatile(nodes[left].box), read_volatile(nodes[right].box));
    __threadfence();
    node = parent;
  }
}

__global__ void refit_with_climb(Node* nodes, unsigned leaves, unsigned* arrivals) {
  const unsigned leaf = blockIdx.x * blockDim.x + threadIdx.x;
  const unsigned first = leaf < leaves ? nodes[leaves - 1 + leaf].parent : gridlock::no_node;
  gridlock::climb(first, arrivals, [&](unsigned node) {
    const unsigned parent = nodes[node].parent, left = nodes[node].left, right = nodes[node].right;
    nodes[node].box = Merge{}(nodes[left].box, nodes[right].box);
    return parent;
  });
}

// Leaves with random boxes, and inner nodes with empty ones.
std::vector<Node> make_nodes(const HostTree& tree) {
  std::vector<Node> nodes(tree.parent.size());
  std::mt19937 random(2);
  for (unsigned i = 0; i < nodes.size(); ++i) {
    if (i < tree.leaves - 1) {
      nodes[i] = {{}, tree.parent[i], tree.left[i], tree.right[i]};
      continue;
    }
    nodes[i].parent = tree.parent[i];
    for (int axis = 0; axis < 3; ++axis) {
      nodes[i].box.low[axis] = random() % 1000000;
      nodes[i].box.high[axis] = nodes[i].box.low[axis] + 1;
    }
  }
  return nodes;
}

void compare(unsigned leaves) {
  const HostTree tree = make_morton_tree(leaves);
  const std::vector<Node> start = make_nodes(tree);
  std::vector<Node> want = start;
  for (auto node = tree.top_down.rbegin(); node != tree.top_down.rend(); ++node) {
    want[*node].box = Merge{}(want[tree.left[*node]].box, want[tree.right[*node]].box);
  }
  DeviceArray<Node> nodes(want.size());
  const DeviceArray<unsigned> arrivals(leaves - 1);
  gridlock::tree_plan<Box> plan;
  check(plan.build(tree.view()));

  const auto time = [&](auto pass) {
    const auto right = [&] {
      return std::memcmp(nodes.read().data(), want.data(), want.size() * sizeof(Node)) == 0;
    };
    nodes.write(start);
    pass(nullptr);
    require(right(), "a refit is wrong");
    const Timing timing = measure_in_graph(kPasses, pass);
    require(right(), "a repeated refit is wrong");
    return timing;
  };
  const auto in_best_blocks = [&](auto kernel) {
    const auto in_blocks_of = [&](unsigned threads) {
      return time([&](cudaStream_t stream) {
        kernel<<<leaves / threads, threads, 0, stream>>>(nodes.data(), leaves, arrivals.data());
      });
    };
    return best({in_blocks_of(64), in_blocks_of(128), in_blocks_of(256), in_blocks_of(512)});
  };
  const Timing peer = in_best_blocks(refit_volatile);
  report("bvh/climb", "volatile", leaves, in_best_blocks(refit_with_climb), peer);
  report("bvh/planned", "volatile", leaves, time([&](cudaStream_t stream) {
           check(gridlock::propagate_up(plan, {nodes.data(), &Node::box}, Merge{}, stream));
         }),
         peer);
}

int main() {
  for (const unsigned leaves : {1u << 10, 1u << 14, 1u << 17, 1u << 20}) compare(leaves);
}
