// Cuts a tree into tasks, each small enough for one block's shared memory. Host code.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

#include "../tree/binary_tree.cuh"

namespace gridlock::detail {

// A task's slots hold its inputs, then its outputs. Each output has one step.
struct tree_task {
  std::uint32_t first_input, inputs;
  std::uint32_t first_output, outputs;
};

// Three slots. A step needs only inputs, and steps of lower levels.
struct alignas(8) tree_step {
  std::uint16_t left, right, result;
  std::uint16_t level;
};

struct tree_schedule {
  std::vector<tree_task> tasks;
  std::vector<std::uint32_t> inputs, outputs;  // a task's nodes rise, so that accesses coalesce
  std::vector<tree_step> steps;                // a task's levels rise
  std::uint32_t subtree_tasks = 0;  // the first tasks need only leaves; the rest run in order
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
    scheduler.add_top(scheduler.add_subtrees());
    return std::move(scheduler.result_);
  }

 private:
  static constexpr u32 kNone = binary_tree::no_parent;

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

  // Packs the largest subtrees that fit into tasks, and returns the nodes above them.
  nodes add_subtrees() {
    nodes size(2 * inner_ + 1, 1), task, top;
    for (const u32 node : order_) size[node] += size[tree_.left[node]] + size[right_[node]];
    u32 used = 0;
    for (auto end = order_.begin(); end != order_.end();) {
      const u32 node = *end++;
      if (size[node] > slots_) {
        top.push_back(node);
      } else if (node == root_ || size[tree_.parent[node]] > slots_) {
        if (used + size[node] > slots_) {
          finish(task);
          used = 0;
        }
        used += size[node];
        task.insert(task.end(), end - size[node] / 2, end);
      }
    }
    finish(task);
    result_.subtree_tasks = static_cast<u32>(result_.tasks.size());
    return top;
  }

  void add_top(const nodes& top) {
    std::vector<bool> in_task(2 * inner_ + 1);
    nodes task;
    u32 used = 0;
    for (const u32 node : top) {
      if (used + 3 > slots_) {
        for (const u32 done : task) in_task[done] = false;
        finish(task);
        used = 0;
      }
      used += 1 + !in_task[tree_.left[node]] + !in_task[right_[node]];
      in_task[node] = true;
      task.push_back(node);
    }
    if (!task.empty()) finish(task);
  }

  // Makes a task of these nodes, which are in post-order, and empties the list.
  void finish(nodes& task) {
    nodes inputs;
    for (const u32 node : task) {
      for (const u32 child : {tree_.left[node], right_[node]}) {
        if (level_[child] == 0) inputs.push_back(child);
        level_[node] = std::max<std::uint16_t>(level_[node], level_[child] + 1);
      }
    }
    const auto count = [](const nodes& list) { return static_cast<u32>(list.size()); };
    result_.tasks.push_back(
        {count(result_.inputs), count(inputs), count(result_.outputs), count(task)});

    std::uint16_t slot = 0;
    const auto give_slots = [&](nodes& list, nodes& of_all_tasks) {
      std::sort(list.begin(), list.end());
      for (const u32 node : list) slot_[node] = slot++;
      of_all_tasks.insert(of_all_tasks.end(), list.begin(), list.end());
    };
    give_slots(inputs, result_.inputs);
    give_slots(task, result_.outputs);

    std::stable_sort(task.begin(), task.end(), [&](u32 a, u32 b) { return level_[a] < level_[b]; });
    for (const u32 node : task) {
      result_.steps.push_back(
          {slot_[tree_.left[node]], slot_[right_[node]], slot_[node], level_[node]});
      level_[node] = 0;  // an input to later tasks
    }
    task.clear();
  }

  const binary_tree& tree_;
  const u32 inner_, slots_;
  u32 root_ = kNone;
  nodes right_, order_;
  std::vector<std::uint16_t> level_, slot_;
  tree_schedule result_;
};

}  // namespace gridlock::detail
