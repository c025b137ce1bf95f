// The plan of a tree pass, run on the CPU.
#include <gmock/gmock.h>

#include <gridlock/detail/tree_schedule.cuh>
#include <string>

#include "../../bench/gpu/trees.h"

namespace gridlock::detail {
namespace {

constexpr unsigned kNone = binary_tree::no_parent;

// A value spells out its subtree, so a step that ran early or on the wrong slots shows.
using Values = std::vector<std::string>;

std::string joined(const std::string& left, const std::string& right) {
  return "(" + left + " " + right + ")";
}

// The steps of one level see only what the levels below wrote.
void run_task(const tree_schedule& schedule, const tree_task& task, Values& values) {
  Values slots(task.inputs + task.outputs), visible;
  for (unsigned i = 0; i < task.inputs; ++i) slots[i] = values[schedule.nodes[task.first_node + i]];
  unsigned level = 0;
  for (unsigned i = 0; i < task.outputs; ++i) {
    const tree_step& step = schedule.steps[task.first_step + i];
    ASSERT_THAT(step.level, testing::AnyOf(level, level + 1));
    if (step.level != level) visible = slots;
    level = step.level;
    slots.at(step.result) = joined(visible.at(step.left), visible.at(step.right));
  }
  for (unsigned i = task.inputs; i < slots.size(); ++i) {
    values[schedule.nodes[task.first_node + i]] = slots[i];
  }
}

void expect_right_schedule(const HostTree& tree, unsigned slots) {
  Values leaves(2 * tree.leaves - 1);
  for (unsigned node = tree.leaves - 1; node < leaves.size(); ++node) {
    leaves[node] = std::to_string(node);
  }
  Values want = leaves, got = std::move(leaves);
  for (auto node = tree.top_down.rbegin(); node != tree.top_down.rend(); ++node) {
    want[*node] = joined(want[tree.left[*node]], want[tree.right[*node]]);
  }

  const auto schedule = tree_scheduler::schedule(tree.view(), slots);
  ASSERT_TRUE(schedule);
  for (const tree_task& task : schedule->tasks) {
    EXPECT_LE(task.inputs + task.outputs, slots);
    EXPECT_GT(task.outputs, 0);
    EXPECT_LT(task.outputs, task.inputs);
  }
  // As in the kernel, the last child of a task runs it. The blocks may come in any order.
  std::vector<unsigned> blocks(schedule->childless_tasks), arrivals(schedule->tasks.size());
  std::iota(blocks.begin(), blocks.end(), 0);
  std::shuffle(blocks.begin(), blocks.end(), std::mt19937(slots));
  for (const unsigned block : blocks) {
    for (tree_task task = schedule->tasks[block];; task = schedule->tasks[task.parent]) {
      run_task(*schedule, task, got);
      if (task.parent == kNone || arrivals[task.parent]++ != task.siblings) break;
    }
  }
  EXPECT_EQ(got, want);
}

TEST(TreeSchedule, ComputesEveryNodeWithinItsSlots) {
  for (const TreeShape shape : {TreeShape::kRandom, TreeShape::kShuffled, TreeShape::kChain}) {
    for (const unsigned leaves : {1, 2, 3, 16, 17, 300}) {
      for (const unsigned slots : {3, 4, 32, 33, 4096}) {
        SCOPED_TRACE(testing::Message() << leaves << " leaves, " << slots << " slots");
        expect_right_schedule(make_tree(shape, leaves), slots);
      }
    }
  }
}

TEST(TreeSchedule, ComputesAMortonTree) { expect_right_schedule(make_morton_tree(300), 32); }

bool is_tree(const std::vector<unsigned>& parent, const std::vector<unsigned>& left) {
  const binary_tree tree{static_cast<unsigned>(left.size() + 1), parent.data(), left.data()};
  return tree_scheduler::schedule(tree, 32).has_value();
}

TEST(TreeSchedule, RefusesWhatIsNoTree) {
  EXPECT_TRUE(is_tree({kNone, 0, 1, 1, 0}, {1, 2}));
  EXPECT_FALSE(is_tree({kNone, 0, 1, 1, 9}, {1, 2})) << "a parent out of range";
  EXPECT_FALSE(is_tree({kNone, 0, 1, 1, 2}, {1, 2})) << "a leaf as a parent";
  EXPECT_FALSE(is_tree({kNone, 0, 1, 1, 0}, {1, 9})) << "a left child out of range";
  EXPECT_FALSE(is_tree({kNone, 0, 1, 0, 0}, {1, 2})) << "three children";
  EXPECT_FALSE(is_tree({kNone, kNone, 1, 1, 0}, {4, 2})) << "two roots";
  EXPECT_FALSE(is_tree({1, 0, 1, 0, 0}, {1, 2})) << "no root";
  EXPECT_FALSE(is_tree({kNone, 1, 1, 0, 0}, {3, 1})) << "a cycle beside the root";
  EXPECT_FALSE(tree_scheduler::schedule({2, nullptr, nullptr}, 32));
}

}  // namespace
}  // namespace gridlock::detail
