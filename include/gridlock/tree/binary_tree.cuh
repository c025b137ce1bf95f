#pragma once

namespace gridlock {

// A tree in which each inner node has two children. The inner nodes are numbered from 0 to
// leaves - 2 and the leaves from leaves - 1 to 2 * leaves - 2, each in any order. Passes are
// fastest when the leaves are numbered from left to right.
struct binary_tree {
  static constexpr unsigned no_parent = ~0u;
  static constexpr unsigned max_leaves = 1u << 30;

  unsigned leaves;
  const unsigned* parent;  // of each node; no_parent for the root
  const unsigned* left;    // child of each inner node
};

}  // namespace gridlock
