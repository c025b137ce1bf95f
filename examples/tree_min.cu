// Gives each node of an irregular binary tree the least value among its leaves, in one launch:
// first on the tree as it is, then with a plan.
//
//   nvcc -std=c++17 -Iinclude examples/tree_min.cu -o tree_min && ./tree_min
#include <cstdio>
#include <cstdlib>
#include <gridlock/propagate_up.cuh>
#include <random>
#include <vector>

constexpr unsigned kLeaves = 5000, kInner = kLeaves - 1, kNodes = kInner + kLeaves;

struct Minimum {
  __host__ __device__ float operator()(float a, float b) const { return a < b ? a : b; }
};

// A random tree, with its minima as the CPU finds them.
struct Tree {
  Tree() { parent[grow(0, kLeaves)] = gridlock::binary_tree::no_parent; }

  // Returns the root of a subtree over the leaves from `first` to `end`.
  unsigned grow(unsigned first, unsigned end) {
    if (end - first == 1) {
      minimum[kInner + first] = random() % 1000000;
      return kInner + first;
    }
    const unsigned node = next_inner++, split = first + 1 + random() % (end - first - 1);
    const unsigned a = grow(first, split), b = grow(split, end);
    left[node] = a;
    parent[a] = parent[b] = node;
    minimum[node] = Minimum{}(minimum[a], minimum[b]);
    return node;
  }

  std::vector<unsigned> parent = std::vector<unsigned>(kNodes);
  std::vector<unsigned> left = std::vector<unsigned>(kInner);
  std::vector<float> minimum = std::vector<float>(kNodes);
  unsigned next_inner = 0;
  std::mt19937 random{1};
};

void check(cudaError_t error) {
  if (error == cudaSuccess) return;
  std::fprintf(stderr, "%s\n", cudaGetErrorString(error));
  std::exit(1);
}

// The memory lasts until the program ends.
template <class T>
T* on_device(const std::vector<T>& elements) {
  T* copy;
  check(cudaMalloc(&copy, elements.size() * sizeof(T)));
  check(cudaMemcpy(copy, elements.data(), elements.size() * sizeof(T), cudaMemcpyHostToDevice));
  return copy;
}

int main() {
  const Tree tree;
  std::vector<float> only_leaves = tree.minimum;
  std::fill_n(only_leaves.begin(), kInner, -1.0f);

  float* const as_given = on_device(only_leaves);
  const gridlock::binary_tree links{kLeaves, on_device(tree.parent), on_device(tree.left)};
  gridlock::tree_scratch* const scratch = on_device(std::vector<gridlock::tree_scratch>(kInner));
  check(gridlock::propagate_up(links, as_given, scratch, Minimum{}));

  // A plan pays where many passes run over one shape.
  float* const planned = on_device(only_leaves);
  gridlock::tree_plan<float> plan;
  check(plan.build({kLeaves, tree.parent.data(), tree.left.data()}));
  check(gridlock::propagate_up(plan, planned, Minimum{}));

  bool right = true;
  for (const float* values : {as_given, planned}) {
    std::vector<float> got(kNodes);
    check(cudaMemcpy(got.data(), values, kNodes * sizeof(float), cudaMemcpyDeviceToHost));
    right &= got == tree.minimum;
  }
  std::puts(right ? "ok" : "wrong");
  return !right;
}
