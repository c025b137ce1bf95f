// One function on its way from PTX to operations, and the passes over it, in their order.
#pragma once

#include <map>
#include <memory>
#include <set>
#include <span>
#include <vector>

#include "isa/program.h"

namespace gridlock::isa {

// An operation whose frame slots still number registers, not planes.
struct Step {
  Op op;
  std::vector<Slot> operands{};
  std::vector<ptx::Type> types{};   // beside `operands`
  std::vector<u8> ending_planes{};  // as in Program, once registers have planes
  const ptx::Instruction* statement = nullptr;
  u32 target = 0;              // of a branch: a step
  Handler with_sum = nullptr;  // see Decoder::fuses_into
  bool is_sum = false;
  bool is_copy = false;
  bool has_site = false;

  std::span<const Slot> destinations() const { return {operands.data(), op.destinations}; }
  std::span<const Slot> sources() const { return {operands.data() + op.destinations, op.sources}; }
  bool jumps() const { return op.control == Control::kBranch || op.control == Control::kLoop; }
  bool leaves() const { return op.control == Control::kExit || op.control == Control::kReturn; }
  bool falls_through() const { return op.guarded || !(jumps() || leaves()); }

  // Calls visit(number) for each register that it reads, its guard too.
  template <class Visit>
  void for_each_input(Visit visit) const {
    for (const Slot slot : sources()) {
      if (bank_of(slot) == Bank::kFrame) visit(plane_of(slot));
    }
    if (op.guarded && bank_of(op.guard) == Bank::kFrame) visit(plane_of(op.guard));
  }

  // Replaces each slot that is a register by change(slot).
  template <class Change>
  void change_registers(Change change) {
    for (Slot& slot : operands) {
      if (bank_of(slot) == Bank::kFrame) slot = change(slot);
    }
    if (op.guarded && bank_of(op.guard) == Bank::kFrame) op.guard = change(op.guard);
  }
};

struct Code {
  std::vector<Step> steps;          // the last one never falls through
  std::vector<u8> register_planes;  // by register
  // The first step of each instruction, and of the end. It holds until a pass moves steps.
  std::vector<u32> statement_starts;
  std::vector<Loop> loops;  // in steps, until the function joins its program
  // By loop, the registers that decide its path and its effects. Loops of one nest share a set.
  std::vector<std::shared_ptr<const std::set<u32>>> steering;
};

struct BasicBlock {
  u32 begin = 0;
  u32 end = 0;
  std::vector<u32> successors{};  // the branch's target first
};
std::vector<BasicBlock> basic_blocks(const Code& code);

// Puts each step before the one that its key numbers. A branch to that comes to them.
void insert_steps(Code& code, const std::multimap<u32, Step>& added);

// Reads a parameter, a literal or an index where it lies, and drops the copy to a register. What is
// computed from those alone joins the program's Invariants.
void hoist_invariants(Code& code, Program& program);

// Makes one step of an addition and the step that computes a term of it, as in base + 4 * index.
void fuse_sums(Code& code);

// Orders the steps so that only loops branch backwards and each loop is contiguous. Running the
// lanes with the lowest program counter then rejoins a warp at its post-dominators, or sooner.
void lay_out(Code& code);

// Fills in what sites and loops do with their values: SiteFacts::polled, Loop::polls and the like.
void find_site_facts(Code& code, Program& program);

// Fills in Code::steering and Loop::steered_by_memory.
void find_steering(Code& code);

// The registers that some path reads before it surely writes them.
std::vector<u32> live_on_entry(const Code& code);

// Gives registers their planes, reusing them so that a warp's frame stays in the CPU's cache.
void assign_planes(Code& code, Routine& routine);

}  // namespace gridlock::isa
