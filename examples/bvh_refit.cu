// Builds a BVH over the Morton codes of random spheres, and refits its 24-byte boxes as they move:
// first with climb, in the kernel that moves them, then with a plan.
//
//   nvcc -std=c++17 -Iinclude examples/bvh_refit.cu -o bvh_refit && ./bvh_refit
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <gridlock/climb.cuh>
#include <gridlock/propagate_up.cuh>
#include <random>
#include <vector>

constexpr unsigned kLeaves = 3000, kInner = kLeaves - 1, kNodes = kInner + kLeaves;
constexpr unsigned kThreads = 256, kBlocks = (kLeaves + kThreads - 1) / kThreads;

struct Box {
  float low[3], high[3];
};

// The inner nodes come first, and node 0 is the root.
struct Node {
  Box box;
  unsigned parent, left, right;
  unsigned arrivals;  // for climb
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

// A point of a 1024^3 lattice, with the bits of its coordinates interleaved. Its number makes it
// unique.
struct Key {
  unsigned long long bits;  // Morton code, then number

  __device__ float coordinate(int axis) const {
    unsigned value = 0;
    for (int bit = 0; bit < 10; ++bit) value |= (bits >> (32 + 3 * bit + axis) & 1) << bit;
    return value;
  }
};

// Karras's construction, with a thread for each inner node. Node i has leaf i at one end of its
// range, and splits the range where the first bit differs.
__global__ void build(const Key* sorted, Node* nodes) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= kInner) return;
  const auto shared_bits = [&](int j) {
    return j < 0 || j >= kLeaves ? -1 : __clzll(sorted[i].bits ^ sorted[j].bits);
  };
  const int direction = shared_bits(i + 1) > shared_bits(i - 1) ? 1 : -1;
  // The farthest leaf in that direction that shares more than `bits` bits with leaf i.
  const auto farthest = [&](int bits) {
    int j = i;
    for (int jump = 1 << (31 - __clz(kLeaves)); jump > 0; jump /= 2) {
      if (shared_bits(j + direction * jump) > bits) j += direction * jump;
    }
    return j;
  };
  const int end = farthest(shared_bits(i - direction));
  const int split = farthest(shared_bits(end)) + min(direction, 0);
  const unsigned left = split + (split == min(i, end) ? kInner : 0);
  const unsigned right = split + 1 + (split + 1 == max(i, end) ? kInner : 0);
  nodes[i].left = left;
  nodes[i].right = right;
  nodes[left].parent = nodes[right].parent = i;
  if (i == 0) nodes[i].parent = gridlock::no_node;
}

// Each sphere has radius 1, and drifts at its own speed.
__device__ Box box_at(Key key, float time) {
  Box box;
  for (int axis = 0; axis < 3; ++axis) {
    const float centre = key.coordinate(axis) + time * (key.bits >> 2 * axis & 3);
    box.low[axis] = centre - 1;
    box.high[axis] = centre + 1;
  }
  return box;
}

__global__ void move_and_refit(const Key* sorted, Node* nodes, float time) {
  const unsigned leaf = blockIdx.x * blockDim.x + threadIdx.x;
  unsigned parent = gridlock::no_node;
  if (leaf < kLeaves) {
    nodes[kInner + leaf].box = box_at(sorted[leaf], time);
    parent = nodes[kInner + leaf].parent;
  }
  gridlock::climb(parent, {nodes, &Node::arrivals}, [&](unsigned finished) {
    Node& node = nodes[finished];
    node.box = Merge{}(nodes[node.left].box, nodes[node.right].box);
    return node.parent;
  });
}

__global__ void move(const Key* sorted, Node* nodes, float time) {
  const unsigned leaf = blockIdx.x * blockDim.x + threadIdx.x;
  if (leaf < kLeaves) nodes[kInner + leaf].box = box_at(sorted[leaf], time);
}

// Counts the leaves below a node, leaving out those under a box that is wrong.
unsigned leaves_fitted(const Node* nodes, unsigned top) {
  if (top >= kInner) return 1;
  const Node& node = nodes[top];
  const Box want = Merge{}(nodes[node.left].box, nodes[node.right].box);
  if (std::memcmp(&node.box, &want, sizeof want) != 0) return 0;
  return leaves_fitted(nodes, node.left) + leaves_fitted(nodes, node.right);
}

void check(cudaError_t error) {
  if (error == cudaSuccess) return;
  std::fprintf(stderr, "%s\n", cudaGetErrorString(error));
  std::exit(1);
}

int main() {
  Key* keys;
  Node* nodes;
  check(cudaMallocManaged(&keys, kLeaves * sizeof(Key)));
  check(cudaMallocManaged(&nodes, kNodes * sizeof(Node)));
  std::fill_n(nodes, kNodes, Node{});
  std::mt19937 random(1);
  for (unsigned i = 0; i < kLeaves; ++i) keys[i] = {1ull * (random() >> 2) << 32 | i};
  std::sort(keys, keys + kLeaves, [](Key a, Key b) { return a.bits < b.bits; });
  const auto fits = [&] {
    check(cudaGetLastError());
    check(cudaDeviceSynchronize());
    return leaves_fitted(nodes, 0) == kLeaves;
  };

  build<<<kBlocks, kThreads>>>(keys, nodes);
  move_and_refit<<<kBlocks, kThreads>>>(keys, nodes, 1);
  bool right = fits();

  // A plan pays where one tree is refitted many times.
  std::vector<unsigned> parent(kNodes), left(kInner);
  for (unsigned i = 0; i < kNodes; ++i) parent[i] = nodes[i].parent;
  for (unsigned i = 0; i < kInner; ++i) left[i] = nodes[i].left;
  gridlock::tree_plan<Box> plan;
  check(plan.build({kLeaves, parent.data(), left.data()}));
  move<<<kBlocks, kThreads>>>(keys, nodes, 2);
  check(gridlock::propagate_up(plan, {nodes, &Node::box}, Merge{}));
  right &= fits();

  std::puts(right ? "ok" : "wrong");
  return !right;
}
