// Cuts a tree into tasks, each small enough for one block's shared memory. Host code.
#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <optional>
#include <vector>

#include "../tree/binary_tree.cuh"

namespace gridlock::detail {

// A task's slots hold its inputs, then its outputs. Each output has one step. The tasks form a tree
// too: an input is a leaf, or an output of one of the task's children.
struct tree_task {
  std::uint32_t first_node, first_step;
  std::uint32_t inputs, outputs;
  std::uint32_t parent;    // binary_tree::no_parent for the task that has the root
  std::uint32_t siblings;  // the parent's other children
};

// Three slots. A step needs only inputs, and steps of lower levels.
struct alignas(8) tree_step {
  std::uint16_t left, right, result;
  std::uint16_t level;
};

struct tree_schedule {
  std::vector<tree_task> tasks;
  std::vector<std::uint32_t> nodes;   // of each slot; inputs rise, as do outputs, so they coalesce
  std::vector<tree_step> steps;       // a task's levels rise
  std::uint32_t childless_tasks = 0;  // they come first
};

class tree_scheduler {
  using u32 = std::uint32_t;
  using nodes = std::vector<u32>;

 public:
  // Nothing if the arrays are not a tree. No task has more than `slots` slots.
  static std::optional<tree_schedule> schedule(const binary_tree& tree, u32 slots) {
    if (tree.leaves == 0 || tree.leaves > binary_tree::max_leaves) return std::nullopt;
    if (tree.leaves == 1) return tree_schedule{};
    if (!tree.parent || !tree.left) return std::nullopt;
    tree_scheduler scheduler(tree, slots);
    if (!scheduler.find_right_children() || !scheduler.sort_children_first()) return std::nullopt;
    scheduler.add_tasks(scheduler.pack(scheduler.cut_into_pieces()));
    return std::move(scheduler.result_);
  }

 private:
  static constexpr u32 kNone = binary_tree::no_parent;

  template <class List>
  static u32 count(const List& list) {
    return static_cast<u32>(list.size());
  }

  tree_scheduler(const binary_tree& tree, u32 slots)
      : tree_(tree),
        inner_(tree.leaves - 1),
        slots_(slots),
        right_(inner_, kNone),
        level_(2 * inner_ + 1),
        slot_(2 * inner_ + 1) {}

  bool find_right_children() {
    for (u32 node = 0; node <= 2 * inner_; ++node) {
      const u32 parent = tree_.parent[node];
      if (parent == kNone && root_ == kNone) {
        root_ = node;
      } else if (parent >= inner_) {
        return false;
      } else if (tree_.left[parent] != node) {
        if (right_[parent] != kNone) return false;
        right_[parent] = node;
      }
    }
    // 2 * inner_ nodes have a parent, and no parent has more than two, so each has both.
    return root_ < inner_;
  }

  // Lists the inner nodes in post-order. The nodes of a cycle are never reached.
  bool sort_children_first() {
    for (nodes stack{root_}; !stack.empty();) {
      const u32 node = stack.back();
      stack.pop_back();
      if (node >= inner_) continue;
      order_.push_back(node);
      stack.insert(stack.end(), {tree_.left[node], right_[node]});
    }
    std::reverse(order_.begin(), order_.end());
    return order_.size() == inner_;
  }

  // Stage 1 is the largest subtrees that fit into a task, stage 2 is the largest that fit once
  // those are finished, and so on. A piece is a connected part of one stage. Returns the slots that
  // each piece needs, at its top node, and 0 at other nodes.
  nodes cut_into_pieces() const {
    nodes stage(2 * inner_ + 1), size(2 * inner_ + 1);
    for (const u32 node : order_) {
      const u32 children[] = {tree_.left[node], right_[node]};
      stage[node] = std::max({1u, stage[children[0]], stage[children[1]]});
      size[node] = 3;
      for (const u32 child : children) {
        if (stage[child] == stage[node]) size[node] += size[child] - 1;
      }
      if (size[node] > slots_) {
        ++stage[node];
        size[node] = 3;
      }
      for (const u32 child : children) {
        if (stage[child] == stage[node]) size[child] = 0;
      }
    }
    return size;
  }

  // A task in the making.
  struct bin {
    u32 parent;
    u32 used = 0, children = 0;
    u32 newest_child = kNone;
    nodes members{};  // parents first
  };

  // Neighbouring pieces share a task if the same task needs them.
  std::vector<bin> pack(const nodes& piece_size) const {
    std::vector<bin> bins{{kNone}};
    nodes bin_of(inner_);
    for (auto node = order_.rbegin(); node != order_.rend(); ++node) {
      u32 chosen = *node == root_ ? 0 : bin_of[tree_.parent[*node]];
      if (*node != root_ && piece_size[*node] != 0) {
        const u32 above = chosen;
        chosen = bins[above].newest_child;
        if (chosen == kNone || bins[chosen].used + piece_size[*node] > slots_) {
          chosen = bins[above].newest_child = count(bins);
          ++bins[above].children;
          bins.push_back({above});
        }
      }
      bin_of[*node] = chosen;
      bins[chosen].used += piece_size[*node];
      bins[chosen].members.push_back(*node);
    }
    return bins;
  }

  void add_tasks(std::vector<bin> bins) {
    nodes listed(bins.size()), number(bins.size());
    std::iota(listed.rbegin(), listed.rend(), 0);
    const auto with_children = std::stable_partition(listed.begin(), listed.end(),
                                                     [&](u32 i) { return bins[i].children == 0; });
    result_.childless_tasks = static_cast<u32>(with_children - listed.begin());
    for (u32 i = 0; i < listed.size(); ++i) number[listed[i]] = i;
    for (const u32 i : listed) {
      const u32 parent = bins[i].parent;
      std::reverse(bins[i].members.begin(), bins[i].members.end());
      add_task(bins[i].members, parent == kNone ? kNone : number[parent],
               parent == kNone ? 0 : bins[parent].children - 1);
    }
  }

  // Makes a task of these nodes, which are in post-order.
  void add_task(nodes& task, u32 parent, u32 siblings) {
    nodes inputs;
    for (const u32 node : task) {
      for (const u32 child : {tree_.left[node], right_[node]}) {
        if (level_[child] == 0) inputs.push_back(child);
        level_[node] = std::max<std::uint16_t>(level_[node], level_[child] + 1);
      }
    }
    result_.tasks.push_back(
        {count(result_.nodes), count(result_.steps), count(inputs), count(task), parent, siblings});

    std::uint16_t slot = 0;
    for (nodes* const list : {&inputs, &task}) {
      std::sort(list->begin(), list->end());
      for (const u32 node : *list) slot_[node] = slot++;
      result_.nodes.insert(result_.nodes.end(), list->begin(), list->end());
    }

    std::stable_sort(task.begin(), task.end(), [&](u32 a, u32 b) { return level_[a] < level_[b]; });
    for (const u32 node : task) {
      result_.steps.push_back(
          {slot_[tree_.left[node]], slot_[right_[node]], slot_[node], level_[node]});
      level_[node] = 0;  // an input to the parent task
    }
  }

  const binary_tree& tree_;
  const u32 inner_, slots_;
  u32 root_ = kNone;
  nodes right_, order_;
  std::vector<std::uint16_t> level_, slot_;
  tree_schedule result_;
};

}  // namespace gridlock::detail
