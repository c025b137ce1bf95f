// Trees to run propagate_up and climb on.
#pragma once

#include <algorithm>
#include <cstdint>
#include <gridlock/tree/binary_tree.cuh>
#include <numeric>
#include <random>
#include <vector>

// Numbered as gridlock::binary_tree is.
struct HostTree {
  unsigned leaves;
  std::vector<unsigned> parent, left, right;
  std::vector<unsigned> top_down;  // the inner nodes, parents first

  gridlock::binary_tree view() const { return {leaves, parent.data(), left.data()}; }
};

enum class TreeShape {
  kRandom,    // each node splits its leaves at a random place; numbered in pre-order
  kShuffled,  // the same, with inner nodes and leaves each numbered at random
  kChain,     // each left child is a leaf; numbered at random too
};

inline HostTree make_tree(TreeShape shape, unsigned leaves) {
  const unsigned inner = leaves - 1;
  std::mt19937 random(1);
  std::vector<unsigned> number(inner + leaves);
  std::iota(number.begin(), number.end(), 0);
  if (shape != TreeShape::kRandom) {
    std::shuffle(number.begin(), number.begin() + inner, random);
    std::shuffle(number.begin() + inner, number.end(), random);
  }

  HostTree tree{leaves, {}, {}, {}, {}};
  tree.parent.resize(inner + leaves);
  tree.left.resize(inner);
  tree.right.resize(inner);
  struct Subtree {
    unsigned leaves, parent;
    unsigned* link;
  };
  unsigned root, next_inner = 0, next_leaf = inner;
  std::vector<Subtree> to_build{{leaves, gridlock::binary_tree::no_parent, &root}};
  while (!to_build.empty()) {
    const Subtree subtree = to_build.back();
    to_build.pop_back();
    const unsigned node = number[subtree.leaves == 1 ? next_leaf++ : next_inner++];
    *subtree.link = node;
    tree.parent[node] = subtree.parent;
    if (subtree.leaves == 1) continue;
    tree.top_down.push_back(node);
    const unsigned on_left = shape == TreeShape::kChain ? 1 : 1 + random() % (subtree.leaves - 1);
    to_build.push_back({subtree.leaves - on_left, node, &tree.right[node]});
    to_build.push_back({on_left, node, &tree.left[node]});
  }
  return tree;
}

// The radix tree over the sorted Morton codes of random points, as BVH builders number it: a left
// child after its last leaf, and a right child after its first.
inline HostTree make_morton_tree(unsigned leaves) {
  const unsigned inner = leaves - 1;
  std::vector<std::uint64_t> codes(leaves);
  std::generate(codes.begin(), codes.end(), std::mt19937_64(1));
  std::sort(codes.begin(), codes.end());

  HostTree tree{leaves, {}, {}, {}, {}};
  tree.parent.resize(inner + leaves, gridlock::binary_tree::no_parent);
  tree.left.resize(inner);
  tree.right.resize(inner);
  const auto grow = [&](const auto& self, unsigned node, unsigned first, unsigned last) {
    if (first == last) return inner + first;
    tree.top_down.push_back(node);
    const std::uint64_t bit = std::uint64_t{1}
                              << (63 - __builtin_clzll(codes[first] ^ codes[last]));
    const auto right = std::partition_point(&codes[first], &codes[last],
                                            [&](std::uint64_t code) { return (code & bit) == 0; });
    const auto split = static_cast<unsigned>(right - codes.data());
    tree.left[node] = self(self, split - 1, first, split - 1);
    tree.right[node] = self(self, split, split, last);
    tree.parent[tree.left[node]] = tree.parent[tree.right[node]] = node;
    return node;
  };
  grow(grow, 0, 0, inner);
  return tree;
}
