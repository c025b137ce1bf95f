#include "isa/decode/amendments.h"

#include <algorithm>

#include "isa/decode/lowering.h"

namespace gridlock::isa {
namespace {

using Change = Amendments::Change;
using Kind = Change::Kind;

std::optional<ptx::Instruction> instruction_for(Kind kind, const Amendments& amendments) {
  const char* const wide = amendments.scope_of_all == Scope::kSystem ? "sys" : "gl";
  switch (kind) {
    case Kind::kFenceBefore:
    case Kind::kFenceAfter:
      return {{.opcode = "membar", .modifiers = {amendments.fences_for_block ? "cta" : wide}}};
    case Kind::kBarrierBefore:
      return {{.opcode = "bar", .modifiers = {"sync"}, .operands = {integer_operand(0)}}};
    case Kind::kWarpSyncBefore:
      return {{.opcode = "bar", .modifiers = {"warp", "sync"}, .operands = {integer_operand(-1)}}};
    case Kind::kAsyncWaitBefore:
      return {{.opcode = "cp", .modifiers = {"async", "wait_all"}}};
    case Kind::kProxyFenceBefore:
      return {{.opcode = "fence", .modifiers = {"proxy", "async"}}};
    default:
      return std::nullopt;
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
  const auto insert_at = [&](const ptx::Instruction& statement, bool after) {
    for (const Change& change : amendments.changes) {
      if (change.at != &statement || after != (change.kind == Kind::kFenceAfter)) continue;
      const auto instruction = instruction_for(change.kind, amendments);
      if (!instruction) continue;
      for (const Step& step : lowering.lower_apart(*instruction, statement)) {
        Site& site = sites[steps.emplace_back(step).op.site];
        site.inserted = true;
        site.aligned |=
            site.kind == Site::Kind::kWarpSync;  // it must stand where the warp is whole
      }
    }
  };
  // A branch to an instruction comes to what is inserted before it.
  std::vector<u32> moved_to(code.steps.size(), ~0U);
  for (std::size_t index = 0; index < statements.size(); ++index) {
    const ptx::Instruction& statement = statements[index];
    moved_to[starts[index]] = std::min<u32>(moved_to[starts[index]], steps.size());
    insert_at(statement, false);
    const bool atomic =
        std::ranges::count(amendments.changes, Change{Kind::kAtomicStore, &statement}) != 0;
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
  if (!site.strong()) return;
  const Change widen{Kind::kWiderScope, site.instruction};
  if (amendments.wider_scopes || std::ranges::count(amendments.changes, widen) != 0) {
    site.scope = std::max(site.scope, amendments.scope_of_all);
  }
  // Volatile data would order itself, and so hide its own race.
  const bool acquire = site.acquires() || (amendments.reads_acquire && site.reads_strongly() &&
                                           (!site.is_volatile || site.facts->polled));
  const bool release = site.releases() || (amendments.writes_release && site.writes_strongly());
  if (acquire) site.order = release ? Order::kAcqRel : Order::kAcquire;
  if (release && !acquire) site.order = Order::kRelease;
}

}  // namespace gridlock::isa
