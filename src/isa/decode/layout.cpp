#include <algorithm>
#include <map>
#include <numeric>
#include <utility>

#include "isa/decode/code.h"

namespace gridlock::isa {
namespace {

constexpr u32 kUnreached = ~u32{0};

std::vector<u32> reverse_postorder(const std::vector<BasicBlock>& blocks) {
  std::vector<u32> order;
  std::vector<bool> seen(blocks.size());
  std::vector<std::pair<u32, u32>> path{{0, 0}};
  seen[0] = true;
  while (!path.empty()) {
    auto& [block, next] = path.back();
    if (next == blocks[block].successors.size()) {
      order.push_back(block);
      path.pop_back();
    } else if (const u32 successor = blocks[block].successors[next++]; !seen[successor]) {
      seen[successor] = true;
      path.emplace_back(successor, 0);
    }
  }
  std::ranges::reverse(order);
  return order;
}

// Sorts by the ranks of the loops around a block, outermost first, and then by its own.
std::vector<u32> order_by_loops(const std::vector<BasicBlock>& blocks) {
  std::vector<u32> order = reverse_postorder(blocks);
  std::vector<u32> rank(blocks.size(), kUnreached);
  std::vector<std::vector<u32>> predecessors(blocks.size()), keys(blocks.size());
  for (u32 i = 0; i < order.size(); ++i) {
    rank[order[i]] = i;
    for (const u32 next : blocks[order[i]].successors) predecessors[next].push_back(order[i]);
  }
  for (const u32 header : order) {
    const u32 own = rank[header];
    keys[header].push_back(own);
    std::vector<u32> open = predecessors[header];
    while (!open.empty()) {
      const u32 block = open.back();
      open.pop_back();
      if (rank[block] <= own || (!keys[block].empty() && keys[block].back() == own)) continue;
      keys[block].push_back(own);
      open.insert(open.end(), predecessors[block].begin(), predecessors[block].end());
    }
  }
  std::ranges::sort(order, [&](u32 a, u32 b) { return keys[a] < keys[b]; });
  return order;
}

void mark_loops(Code& code) {
  std::map<u32, u32> loop_at;
  for (u32 pc = 0; pc < code.steps.size(); ++pc) {
    Step& step = code.steps[pc];
    if (!step.jumps() || step.target > pc) continue;
    const auto [entry, is_new] = loop_at.try_emplace(step.target, code.loops.size());
    if (is_new) code.loops.push_back({.begin = step.target, .site = step.op.site});
    code.loops[entry->second].end = pc + 1;
    step.op.control = Control::kLoop;
    step.op.immediate = u64{entry->second} << 32;
  }
  // An inner loop may end after the last branch to the outer one's start.
  for (Loop& outer : code.loops) {
    for (const auto& [begin, inner] : loop_at) {
      if (begin <= outer.begin || begin >= outer.end) continue;
      outer.end = std::max(outer.end, code.loops[inner].end);
    }
  }
}

}  // namespace

std::vector<BasicBlock> basic_blocks(const Code& code) {
  const auto count = static_cast<u32>(code.steps.size());
  std::vector<u32> block_at(count + 1);
  for (u32 pc = 0; pc < count; ++pc) {
    const Step& step = code.steps[pc];
    if (step.jumps() && step.target > 0) block_at[step.target] = 1;
    if (step.jumps() || step.leaves()) block_at[pc + 1] = 1;
  }
  std::partial_sum(block_at.begin(), block_at.end(), block_at.begin());
  std::vector<BasicBlock> blocks(block_at[count - 1] + 1);
  for (u32 pc = 0; pc < count; ++pc) {
    if (pc + 1 < count && block_at[pc + 1] == block_at[pc]) continue;
    const u32 index = block_at[pc];
    BasicBlock& block = blocks[index];
    block.begin = index == 0 ? 0 : blocks[index - 1].end;
    block.end = pc + 1;
    if (code.steps[pc].jumps()) block.successors.push_back(block_at[code.steps[pc].target]);
    if (code.steps[pc].falls_through()) block.successors.push_back(index + 1);
  }
  return blocks;
}

void insert_steps(Code& code, const std::multimap<u32, Step>& added) {
  if (added.empty()) return;
  std::vector<Step> steps;
  std::vector<u32> moved_to;
  for (u32 pc = 0; pc < code.steps.size(); ++pc) {
    moved_to.push_back(steps.size());
    for (auto [next, end] = added.equal_range(pc); next != end; ++next)
      steps.push_back(next->second);
    steps.push_back(std::move(code.steps[pc]));
  }
  for (Step& step : steps) {
    if (step.jumps()) step.target = moved_to[step.target];
  }
  code.steps = std::move(steps);
}

void lay_out(Code& code) {
  const std::vector<BasicBlock> blocks = basic_blocks(code);
  const std::vector<u32> order = order_by_loops(blocks);
  std::vector<Step> steps;
  std::vector<u32> start_of(blocks.size());
  // Lanes with nothing left to do leave at once, and so don't keep their warp split.
  const auto aim = [&](Step& jump, u32 block) {
    const Step& first = code.steps[blocks[block].begin];
    jump.target = block;
    if (first.leaves() && !first.op.guarded) jump.op.control = first.op.control;
  };
  u32 latest_site = 0;
  for (u32 i = 0; i < order.size(); ++i) {
    const BasicBlock& block = blocks[order[i]];
    const u32 next = i + 1 < order.size() ? order[i + 1] : kUnreached;
    start_of[order[i]] = steps.size();
    for (u32 pc = block.begin; pc < block.end; ++pc) {
      steps.push_back(code.steps[pc]);
      if (steps.back().has_site) latest_site = steps.back().op.site;
    }
    const bool falls_through = steps.back().falls_through();
    if (steps.back().jumps()) aim(steps.back(), block.successors.front());
    if (falls_through && block.successors.back() != next) {
      steps.push_back(
          {.op = {.site = latest_site, .opcode = Opcode::kBra, .control = Control::kBranch}});
      aim(steps.back(), block.successors.back());
    }
  }
  for (Step& step : steps) {
    if (step.jumps()) step.target = start_of[step.target];
  }
  code.steps = std::move(steps);
  mark_loops(code);
}

}  // namespace gridlock::isa
