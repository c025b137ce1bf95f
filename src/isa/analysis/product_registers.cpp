#include "isa/analysis/product_registers.h"

#include <algorithm>
#include <bit>
#include <map>
#include <set>
#include <tuple>
#include <utility>

#include "isa/decode/lowering.h"

namespace gridlock::isa {
namespace {

using Kind = Site::Kind;
using Probe = RegisterProbe::Kind;

// What a register may hold, and the step that made it so.
struct Fact {
  enum class Role : u8 {
    kSum,       // an accumulator in flight
    kSumCopy,   // a copy of one
    kFactor,    // an operand in flight
    kResult,    // an accumulator that was waited for since the last fence
    kUnfenced,  // a write that surely comes after the last fence
  };

  u32 reg;
  Role role = Role::kSum;
  u32 step = 0;

  bool is_sum() const { return role == Role::kSum || role == Role::kSumCopy; }
  bool is_in_flight() const { return role <= Role::kFactor; }
  auto operator<=>(const Fact&) const = default;
};
using Role = Fact::Role;

// With the fewest groups that any path has committed since the step.
using Facts = std::map<Fact, u32>;

// Whether that changed anything.
bool add(Facts& facts, const Fact& fact, u32 commits) {
  const auto [known, is_new] = facts.try_emplace(fact, commits);
  return is_new || commits < std::exchange(known->second, std::min(known->second, commits));
}

auto facts_of(const Facts& facts, u32 reg) {
  return std::pair(facts.lower_bound({reg}), facts.lower_bound({reg + 1}));
}

class Analysis {
 public:
  // The step that needs a probe, its kind, and the step that needs a mark.
  using Hazard = std::tuple<u32, Probe, u32>;

  Analysis(const Code& code, const std::vector<Site>& sites)
      : steps_(code.steps), sites_(sites), feeds_product_(code.register_planes.size()) {
    for (bool changed = true; changed;) {
      changed = false;
      for (auto step = steps_.rbegin(); step != steps_.rend(); ++step) {
        const auto feeds = [&](Slot slot) { return feeds_product_[plane_of(slot)]; };
        if (kind_of(*step) == Kind::kLoad ||
            (kind_of(*step) != Kind::kProduct && std::ranges::none_of(step->destinations(), feeds)))
          continue;
        step->for_each_input([&](u32 reg) {
          changed |= !feeds_product_[reg];
          feeds_product_[reg] = true;
        });
      }
    }
  }

  Kind kind_of(const Step& step) const {
    return step.has_site ? sites_[step.op.site].kind : Kind::kOther;
  }

  std::set<Hazard> find_hazards(const std::vector<BasicBlock>& blocks) {
    std::vector<Facts> on_entry(blocks.size());
    std::vector<bool> reached(blocks.size());
    for (std::set<u32> open{0}; !open.empty();) {
      const u32 index = open.extract(open.begin()).value();
      reached[index] = true;
      Facts facts = on_entry[index];
      for (u32 pc = blocks[index].begin; pc < blocks[index].end; ++pc) follow(pc, facts);
      for (const u32 next : blocks[index].successors) {
        bool changed = !reached[next];
        for (const auto& [fact, commits] : facts) changed |= add(on_entry[next], fact, commits);
        if (changed) open.insert(next);
      }
    }
    return std::move(hazards_);
  }

 private:
  // A step under a guard may not run, so it ends nothing.
  void follow(u32 pc, Facts& facts) {
    const Step& step = steps_[pc];
    const Kind kind = kind_of(step);
    const bool is_about_groups = step.has_site && sites_[step.op.site].async == Async::kProduct;
    if (kind == Kind::kProduct) return follow_product(pc, facts);
    if (kind == Kind::kProductFence && !step.op.guarded) {
      std::erase_if(facts, [](const auto& entry) { return !entry.first.is_in_flight(); });
    } else if (kind == Kind::kAsyncCommit && is_about_groups && !step.op.guarded) {
      for (auto& [fact, commits] : facts) ++commits;
    } else if (kind == Kind::kAsyncWait && is_about_groups) {
      follow_wait(step, facts);
    } else {
      follow_ordinary(pc, facts);
    }
  }

  static void follow_wait(const Step& step, Facts& facts) {
    const auto ends = [&](const auto& entry) {
      return entry.first.is_in_flight() && entry.second > step.op.immediate;
    };
    for (const auto& entry : facts) {
      if (ends(entry) && entry.first.is_sum()) add(facts, {entry.first.reg, Role::kResult}, 0);
    }
    if (!step.op.guarded) std::erase_if(facts, ends);
  }

  void follow_ordinary(u32 pc, Facts& facts) {
    const Step& step = steps_[pc];
    const bool copies = step.is_copy || (step.op.opcode == Opcode::kMov && !step.has_site);
    bool is_pinned = kind_of(step) == Kind::kLoad && !sites_[step.op.site].read_only;
    std::vector<std::pair<Fact, u32>> handed_on;
    step.for_each_input([&](u32 reg) {
      for (auto [at, end] = facts_of(facts, reg); at != end; ++at) {
        const Fact& fact = at->first;
        if (copies && fact.role != Role::kFactor) handed_on.emplace_back(*at);
        if (!copies && fact.is_sum()) hazards_.emplace(pc, Probe::kRead, fact.step);
        is_pinned |= !copies && !fact.is_in_flight();
      }
    });
    for (const Slot slot : step.destinations()) {
      const u32 reg = plane_of(slot);
      const auto [first, end] = facts_of(facts, reg);
      for (auto at = first; at != end && !copies; ++at) {
        if (at->first.role == Role::kSum || at->first.role == Role::kFactor)
          hazards_.emplace(pc, Probe::kOverwrite, at->first.step);
      }
      if (!step.op.guarded) facts.erase(first, end);
      for (const auto& [fact, commits] : handed_on)
        add(facts, {reg, fact.is_sum() ? Role::kSumCopy : fact.role, fact.step}, commits);
      if (is_pinned && feeds_product_[reg]) add(facts, {reg, Role::kUnfenced, pc}, 0);
    }
  }

  // Its sources are the accumulators, then those that it owns as factors, and then two more.
  void follow_product(u32 pc, Facts& facts) {
    const Step& step = steps_[pc];
    const std::span<const Slot> owned = step.sources().first(step.op.sources - 2);
    for (u32 i = 0; i < owned.size(); ++i) {
      if (bank_of(owned[i]) != Bank::kFrame) continue;
      const u32 reg = plane_of(owned[i]);
      const bool is_sum = i < step.op.destinations;
      const auto [first, end] = facts_of(facts, reg);
      for (auto at = first; at != end; ++at) {
        const Fact& fact = at->first;
        const bool continues = is_sum && steps_[fact.step].op.destinations == step.op.destinations;
        if (fact.is_sum() && !continues) hazards_.emplace(pc, Probe::kRead, fact.step);
        if (fact.role == Role::kUnfenced) hazards_.emplace(pc, Probe::kAfterWrite, fact.step);
      }
      if (is_sum && !step.op.guarded) facts.erase(first, end);
      facts[{reg, is_sum ? Role::kSum : Role::kFactor, pc}] = 0;
    }
  }

  const std::vector<Step>& steps_;
  const std::vector<Site>& sites_;
  std::vector<bool> feeds_product_;  // by register
  std::set<Hazard> hazards_;
};

}  // namespace

void probe_product_registers(Lowering& lowering) {
  Code& code = lowering.code();
  Analysis analysis(code, lowering.builder().program().sites);
  const std::set<Analysis::Hazard> hazards = analysis.find_hazards(basic_blocks(code));
  std::map<std::pair<u32, bool>, u32> sites;
  const auto site_of = [&](u32 pc, bool is_product) {
    const auto [known, is_new] = sites.try_emplace({pc, is_product});
    if (!is_new) return known->second;
    return known->second = lowering.add_site_at(
               *code.steps[pc].statement, {.kind = Kind::kRegisterProbe,
                                           .async = is_product ? Async::kProduct : Async::kNone});
  };
  std::multimap<u32, Step> added;
  const auto add_probe = [&](u32 pc, Probe kind, u32 mark) {
    const Step& step = code.steps[pc];
    const bool is_product = analysis.kind_of(step) == Kind::kProduct;
    const bool marks_product = kind != Probe::kWrite && kind != Probe::kAfterWrite;
    const Op op{.run = lowering.builder().instruction_set().intrinsics().probe_registers,
                .immediate = std::bit_cast<u64>(RegisterProbe{kind, site_of(mark, marks_product)}),
                .site = site_of(pc, is_product),
                .guard = step.op.guard,
                .control = step.op.guarded ? Control::kGuarded : Control::kNone,
                .flow = Flow::kOwn,
                .guarded = step.op.guarded,
                .guard_negated = step.op.guard_negated};
    added.emplace(pc, Step{.op = op, .statement = step.statement, .has_site = true});
  };
  std::set<u32> writes;
  for (const auto& [pc, kind, mark] : hazards) {
    add_probe(pc, kind, mark);
    if (kind == Probe::kAfterWrite && writes.insert(mark).second)
      add_probe(mark, Probe::kWrite, mark);
  }
  for (u32 pc = 0; pc < code.steps.size(); ++pc) {
    if (analysis.kind_of(code.steps[pc]) == Kind::kProduct) add_probe(pc, Probe::kProduct, pc);
  }
  insert_steps(code, added);
}

}  // namespace gridlock::isa
