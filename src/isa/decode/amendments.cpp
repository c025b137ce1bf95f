#include "isa/decode/amendments.h"

#include <algorithm>
#include <map>

#include "isa/decode/lowering.h"

namespace gridlock::isa {
namespace {

using Change = Amendments::Change;

using Instructions = std::vector<ptx::Instruction>;

// An arrival that a thread has passed, and will make later.
class HeldArrival {
 public:
  explicit HeldArrival(Lowering& lowering)
      : is_held_(lowering.temporary(ptx::Type::kPred)),
        address_(lowering.temporary(ptx::Type::kU64)) {}

  Instructions hold(const Lowering& lowering, const ptx::Instruction& arrival) const {
    const ptx::Operand& base = arrival.operands[1].elements[0];
    const bool is_narrow =
        base.kind == ptx::Operand::Kind::kRegister && planes_for(lowering.register_type(base)) == 1;
    Instructions copies{{"mov", {"pred"}, arrival.guard, {is_held_, integer_operand(1)}}};
    if (base.kind != ptx::Operand::Kind::kRegister) return copies;
    copies.push_back({"cvt", {"u64", is_narrow ? "u32" : "u64"}, arrival.guard, {address_, base}});
    return copies;
  }

  Instructions make(ptx::Instruction arrival) const {
    ptx::Operand& base = arrival.operands[1].elements[0];
    if (base.kind == ptx::Operand::Kind::kRegister) base = address_;
    arrival.guard = is_held_;
    return {arrival, {"mov", {"pred"}, {}, {is_held_, integer_operand(0)}}};
  }

 private:
  ptx::Operand is_held_;
  ptx::Operand address_;
};

Instructions instructions_for(const Change& change, const Amendments& amendments) {
  const char* const wide = amendments.scope_of_all == Scope::kSystem ? "sys" : "gl";
  const ptx::Operand zero = integer_operand(0);
  switch (change.kind) {
    case Change::Kind::kFenceBefore:
    case Change::Kind::kFenceAfter:
      return {{.opcode = "membar", .modifiers = {amendments.fences_for_block ? "cta" : wide}}};
    case Change::Kind::kBarrierBefore:
      return {{.opcode = "bar", .modifiers = {"sync"}, .operands = {zero}}};
    case Change::Kind::kClusterBarrierBefore:
      return {{.opcode = "barrier", .modifiers = {"cluster", "arrive"}},
              {.opcode = "barrier", .modifiers = {"cluster", "wait"}}};
    case Change::Kind::kBarrierIfTaken:
    case Change::Kind::kBarrierUnlessTaken: {
      std::optional<ptx::Operand> guard = change.at->guard;
      if (!guard) return {};
      guard->negated ^= change.kind == Change::Kind::kBarrierUnlessTaken;
      return {{"barrier", {"sync"}, guard, {zero}}};
    }
    case Change::Kind::kWarpSyncInstead:
    case Change::Kind::kWarpSyncBefore:
      return {{.opcode = "bar", .modifiers = {"warp", "sync"}, .operands = {integer_operand(-1)}}};
    case Change::Kind::kAsyncWaitBefore:
      return {{.opcode = "cp", .modifiers = {"async", "wait_all"}}};
    case Change::Kind::kBulkWaitBefore:
      return {{.opcode = "cp", .modifiers = {"async", "bulk", "commit_group"}},
              {.opcode = "cp", .modifiers = {"async", "bulk", "wait_group"}, .operands = {zero}}};
    case Change::Kind::kProductWaitBefore:
      return {
          {.opcode = "wgmma", .modifiers = {"commit_group", "sync", "aligned"}},
          {.opcode = "wgmma", .modifiers = {"wait_group", "sync", "aligned"}, .operands = {zero}}};
    case Change::Kind::kProductFenceBefore:
      return {{.opcode = "wgmma", .modifiers = {"fence", "sync", "aligned"}}};
    case Change::Kind::kProxyFenceBefore:
    case Change::Kind::kProxyFenceAfter:
      return {{.opcode = "fence", .modifiers = {"proxy", "async"}}};
    default:
      return {};
  }
}

void make_atomic(Step& step, Site& site, Scope scope) {
  if (site.kind != Site::Kind::kStore || site.strong() || site.async != Async::kNone ||
      site.space == ptx::Space::kLocal) {
    return;
  }
  site.order = Order::kRelaxed;
  site.scope = scope;
  step.op.control = Control::kStrong;
}

}  // namespace

void apply_changes(Lowering& lowering, const Amendments& amendments) {
  if (amendments.changes.empty()) return;
  Code& code = lowering.code();
  std::vector<Site>& sites = lowering.builder().program().sites;
  const std::vector<ptx::Instruction>& statements = lowering.body().instructions;
  const std::vector<u32>& starts = code.statement_starts;
  std::vector<Step> steps(code.steps.begin(), code.steps.begin() + starts[0]);
  const auto insert = [&](const Instructions& instructions, const ptx::Instruction& statement) {
    for (const ptx::Instruction& instruction : instructions) {
      for (const Step& step : lowering.lower_apart(instruction, statement)) {
        if (!steps.emplace_back(step).has_site) continue;
        Site& site = sites[step.op.site];
        site.inserted = true;
        // It must stand where the warp is whole.
        site.aligned |= site.kind == Site::Kind::kWarpSync;
      }
    }
  };
  std::map<const ptx::Instruction*, HeldArrival> held;
  for (const ptx::Instruction& statement : statements) {
    if (amendments.has({Change::Kind::kHoldArrival, &statement}))
      held.try_emplace(&statement, lowering);
  }
  const auto insert_at = [&](const ptx::Instruction& statement, bool after) {
    for (const Change& change : amendments.changes) {
      if (change.at != &statement || after != Change::goes_after(change.kind)) continue;
      insert(instructions_for(change, amendments), statement);
      if (change.kind != Change::Kind::kArriveAfter) continue;
      for (const auto& [arrival, later] : held) insert(later.make(*arrival), statement);
    }
  };
  // A branch to an instruction comes to what is inserted before it.
  std::vector<u32> moved_to(code.steps.size(), ~0U);
  for (std::size_t index = 0; index < statements.size(); ++index) {
    const ptx::Instruction& statement = statements[index];
    moved_to[starts[index]] = std::min<u32>(moved_to[starts[index]], steps.size());
    insert_at(statement, false);
    if (const auto later = held.find(&statement); later != held.end()) {
      insert(later->second.hold(lowering, statement), statement);
      continue;
    }
    if (amendments.has({Change::Kind::kWarpSyncInstead, &statement})) continue;
    const bool atomic = amendments.has({Change::Kind::kAtomicStore, &statement});
    for (u32 pc = starts[index]; pc < starts[index + 1]; ++pc) {
      Step& step = steps.emplace_back(code.steps[pc]);
      if (atomic && step.has_site) make_atomic(step, sites[step.op.site], amendments.scope_of_all);
    }
    insert_at(statement, true);
  }
  moved_to.back() = std::min<u32>(moved_to.back(), steps.size());
  steps.push_back(code.steps.back());
  for (Step& step : steps) {
    if (step.jumps()) step.target = moved_to[step.target];
  }
  code.steps = std::move(steps);
}

void strengthen(Site& site, const Amendments& amendments) {
  if (!site.may_synchronize()) return;
  if (amendments.wider_scopes || amendments.has({Change::Kind::kWiderScope, site.instruction})) {
    site.scope = std::max(site.scope, amendments.scope_of_all);
  }
  // Volatile data would order itself, and so hide its own race. A read that nothing depends on
  // would order the threads only when it happens to come second.
  const bool waits = site.may_wait() || site.kind == Site::Kind::kWait;
  const bool could_acquire = waits && (!site.is_volatile || site.facts->polled) &&
                             !amendments.has({Change::Kind::kNoAcquire, site.instruction});
  const bool acquire = site.acquires() || (amendments.reads_acquire && could_acquire);
  const bool release = site.releases() || (amendments.writes_release && site.writes_strongly());
  if (acquire) site.order = release ? Order::kAcqRel : Order::kAcquire;
  if (release && !acquire) site.order = Order::kRelease;
}

}  // namespace gridlock::isa
