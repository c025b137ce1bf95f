// Scenarios for the passes over a program's own nodes: climb, and a plan with a strided member. A
// round gives every leaf a new value and runs a pass; a second kernel checks every inner node.
#pragma once

#include <gridlock/climb.cuh>

#include "passes.cuh"

struct OwnNode {
  unsigned parent, left, right;
  unsigned arrivals;
  LargeValue value;
  unsigned finishes;
};

__device__ inline void change_leaf(OwnNode& leaf, unsigned number) {
  const unsigned bits = scramble(number, leaf.value.shift + leaf.value.scale);
  leaf.value = {bits | 1, ~bits};
  ++leaf.finishes;
}

// The leaves change in the same kernel, and a block climbs several times.
__global__ void climb_round(OwnNode* nodes, unsigned leaves) {
  for (unsigned first = block_rank() * block_size(); first < leaves;
       first += grid_size() * block_size()) {
    const unsigned leaf = leaves - 1 + first + thread_rank();
    const bool has_leaf = first + thread_rank() < leaves;
    if (has_leaf) change_leaf(nodes[leaf], leaf);
    const unsigned parent = has_leaf ? nodes[leaf].parent : gridlock::no_node;
    gridlock::climb(parent, {nodes, &OwnNode::arrivals}, [&](unsigned number) {
      OwnNode& node = nodes[number];
      node.value = Compose{}(nodes[node.left].value, nodes[node.right].value);
      expect(++node.finishes == nodes[node.left].finishes);
      return node.parent;
    });
  }
}

__global__ void change_leaves(OwnNode* nodes, unsigned leaves) {
  const unsigned leaf = blockIdx.x * blockDim.x + threadIdx.x;
  if (leaf < leaves) change_leaf(nodes[leaves - 1 + leaf], leaf);
}

__global__ void check_inner_nodes(const OwnNode* nodes, unsigned leaves) {
  const unsigned number = blockIdx.x * blockDim.x + threadIdx.x;
  if (number >= leaves - 1) return;
  const OwnNode& node = nodes[number];
  const LargeValue want = Compose{}(nodes[node.left].value, nodes[node.right].value);
  expect(node.value.scale == want.scale && node.value.shift == want.shift && node.arrivals == 0);
}

template <bool kPlanned>
struct OwnNodesSubject {
  OwnNodesSubject(const Settings& chosen, const HostTree& host)
      : settings(chosen), nodes(host.parent.size()) {
    std::vector<OwnNode> linked(host.parent.size());
    for (unsigned i = 0; i < linked.size(); ++i) linked[i].parent = host.parent[i];
    for (const unsigned i : host.top_down) {
      linked[i].left = host.left[i];
      linked[i].right = host.right[i];
    }
    nodes.write(linked);
    if constexpr (kPlanned) check(plan.build(host.view()));
  }

  void enqueue_round(cudaStream_t stream) {
    const unsigned leaves = settings.leaves, blocks = leaves / 256 + 1;
    if constexpr (kPlanned) {
      change_leaves<<<blocks, 256, 0, stream>>>(nodes.data(), leaves);
      check(gridlock::propagate_up(plan, {nodes.data(), &OwnNode::value}, Compose{}, stream));
    } else {
      climb_round<<<settings.grid, settings.block, 0, stream>>>(nodes.data(), leaves);
    }
    check_inner_nodes<<<blocks, 256, 0, stream>>>(nodes.data(), leaves);
    check(cudaGetLastError());
  }

  Settings settings;
  DeviceArray<OwnNode> nodes;
  gridlock::tree_plan<LargeValue> plan;
};

template <bool kPlanned, TreeShape kShape>
void stress_own_nodes(const Settings& settings) {
  run_launches<OwnNodesSubject<kPlanned>>(settings, make_tree(kShape, settings.leaves));
}
