#include <algorithm>
#include <array>
#include <numeric>

#include <set>
#include <utility>

#include "isa/decode/code.h"

namespace gridlock::isa {
namespace {

constexpr u32 kNever = ~u32{0};

// The steps from a register's first appearance to its last, in their final order.
struct Interval {
  u32 first = kNever;
  u32 last = 0;

  void cover(u32 pc) {
    first = std::min(first, pc);
    last = std::max(last, pc);
  }
};

struct Liveness {
  std::vector<Interval> intervals;
  std::vector<bool> unset;                 // live on entry to the function
  std::vector<std::vector<u32>> carried;   // by loop: live at its start, and written in it
  std::vector<std::vector<u32>> steering;  // by loop: live at its start, and in Code::steering
};

// Walks backwards from each register's uses until a block that sets it.
Liveness find_liveness(const Code& code) {
  const std::vector<BasicBlock> blocks = basic_blocks(code);
  const std::size_t registers = code.register_planes.size();
  Liveness result{std::vector<Interval>(registers), std::vector<bool>(registers),
                  std::vector<std::vector<u32>>(code.loops.size()),
                  std::vector<std::vector<u32>>(code.loops.size())};
  std::vector<std::vector<u32>> predecessors(blocks.size());
  std::vector<std::vector<u32>> needed_in(registers), set_in(registers), written_at(registers);
  for (u32 block = 0; block < blocks.size(); ++block) {
    for (const u32 next : blocks[block].successors) predecessors[next].push_back(block);
    for (u32 pc = blocks[block].begin; pc < blocks[block].end; ++pc) {
      const Step& step = code.steps[pc];
      step.for_each_input([&](u32 reg) {
        result.intervals[reg].cover(pc);
        if (set_in[reg].empty() || set_in[reg].back() != block) needed_in[reg].push_back(block);
      });
      for (const Slot slot : step.destinations()) {
        result.intervals[plane_of(slot)].cover(pc);
        written_at[plane_of(slot)].push_back(pc);
        if (!step.op.guarded) set_in[plane_of(slot)].push_back(block);
      }
    }
  }
  std::vector<u32> loop_at(code.steps.size(), kNever), visited_by(blocks.size(), kNever);
  for (u32 loop = 0; loop < code.loops.size(); ++loop) loop_at[code.loops[loop].begin] = loop;
  for (u32 reg = 0; reg < registers; ++reg) {
    for (std::vector<u32>& open = needed_in[reg]; !open.empty();) {
      const u32 block = open.back(), begin = blocks[block].begin;
      open.pop_back();
      if (std::exchange(visited_by[block], reg) == reg) continue;
      result.intervals[reg].cover(begin);
      if (block == 0) result.unset[reg] = true;
      if (const u32 loop = loop_at[begin]; loop != kNever) {
        if (code.steering[loop]->contains(reg)) result.steering[loop].push_back(reg);
        const auto write = std::ranges::lower_bound(written_at[reg], begin);
        if (write != written_at[reg].end() && *write < code.loops[loop].end) {
          result.carried[loop].push_back(reg);
        }
      }
      for (const u32 before : predecessors[block]) {
        result.intervals[reg].cover(blocks[before].end - 1);
        if (!std::ranges::binary_search(set_in[reg], before)) open.push_back(before);
      }
    }
  }
  return result;
}

}  // namespace

std::vector<u32> live_on_entry(const Code& code) {
  const std::vector<bool> unset = find_liveness(code).unset;
  std::vector<u32> registers;
  for (u32 reg = 0; reg < unset.size(); ++reg) {
    if (unset[reg]) registers.push_back(reg);
  }
  return registers;
}

void assign_planes(Code& code, Routine& routine) {
  const Liveness liveness = find_liveness(code);
  std::vector<u32> by_start(code.register_planes.size());
  std::iota(by_start.begin(), by_start.end(), 0);
  std::ranges::stable_sort(by_start, {}, [&](u32 reg) {
    return std::pair(liveness.intervals[reg].first, !liveness.unset[reg]);
  });

  std::vector<u32> plane_for(by_start.size());
  std::set<std::pair<u32, u32>> in_use;   // last step and register
  std::array<std::vector<u32>, 5> spare;  // by width
  for (const u32 reg : by_start) {
    const Interval interval = liveness.intervals[reg];
    if (interval.first == kNever) break;
    for (; !in_use.empty() && in_use.begin()->first < interval.first;
         in_use.erase(in_use.begin())) {
      const u32 ended = in_use.begin()->second;
      spare[code.register_planes[ended]].push_back(plane_for[ended]);
    }
    if (std::vector<u32>& fitting = spare[code.register_planes[reg]]; fitting.empty()) {
      plane_for[reg] = routine.frame_planes;
      routine.frame_planes += code.register_planes[reg];
    } else {
      plane_for[reg] = fitting.back();
      fitting.pop_back();
    }
    if (liveness.unset[reg]) routine.unset_planes = routine.frame_planes;
    in_use.emplace(interval.last, reg);
  }

  const auto planes_of = [&](const std::vector<u32>& registers) {
    std::vector<u32> planes;
    for (const u32 reg : registers) {
      for (u32 i = 0; i < code.register_planes[reg]; ++i) planes.push_back(plane_for[reg] + i);
    }
    return planes;
  };
  for (u32 loop = 0; loop < code.loops.size(); ++loop) {
    code.loops[loop].carried = planes_of(liveness.carried[loop]);
    code.loops[loop].steering = planes_of(liveness.steering[loop]);
  }
  for (u32 pc = 0; pc < code.steps.size(); ++pc) {
    Step& step = code.steps[pc];
    for (const Slot slot : step.operands) {
      const bool ends =
          bank_of(slot) == Bank::kFrame && liveness.intervals[plane_of(slot)].last == pc;
      step.ending_planes.push_back(ends ? code.register_planes[plane_of(slot)] : 0);
    }
    step.change_registers(
        [&](Slot slot) { return slot_at(Bank::kFrame, plane_for[plane_of(slot)]); });
  }
}

}  // namespace gridlock::isa
