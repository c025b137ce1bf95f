// What a function does with the values that it reads. These are facts about the code, found by
// following registers backwards; none depends on a name.
#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "isa/decode/code.h"

namespace gridlock::isa {
namespace {

using Kind = Site::Kind;

bool prints(const Site& call) {
  return call.instruction != nullptr &&
         std::ranges::any_of(call.instruction->operands, [](const ptx::Operand& operand) {
           return operand.kind == ptx::Operand::Kind::kSymbol &&
                  (operand.name == "vprintf" || operand.name == "printf");
         });
}

class Classifier {
 public:
  Classifier(Code& code, const std::vector<Site>& sites, std::vector<SiteFacts>& facts)
      : code_(code), sites_(sites), facts_(facts), writers_(code.register_planes.size()) {
    for (u32 pc = 0; pc < code.steps.size(); ++pc) {
      for (const Slot slot : code.steps[pc].destinations()) writers_[plane_of(slot)].push_back(pc);
      const Kind kind = kind_at(pc);
      if (kind == Kind::kLoad || kind == Kind::kStore || kind == Kind::kAtomic) {
        accesses_[place_of(pc)].push_back(pc);
      }
    }
  }

  void mark_used_results() {
    std::vector<bool> read(writers_.size());
    for (const Step& step : code_.steps) step.for_each_input([&](u32 reg) { read[reg] = true; });
    for (const Step& step : code_.steps) {
      if (!step.has_site) continue;
      const Site& site = sites_[step.op.site];
      SiteFacts& facts = facts_[step.op.site];
      const std::span<const Slot> results = step.destinations();
      facts.result_used =
          std::ranges::any_of(results, [&](Slot slot) { return read[plane_of(slot)]; });
      if (site.kind != Kind::kLoad || results.size() * site.element_size != site.size) continue;
      for (u32 i = 0; i < results.size(); ++i) {
        facts.unused_elements |= read[plane_of(results[i])] ? 0 : 1U << i;
      }
    }
  }

  void mark_values_that_only_decide() {
    const auto is_volatile = [&](const Step& step) {
      return step.has_site && sites_[step.op.site].is_volatile;
    };
    if (std::ranges::none_of(code_.steps, is_volatile)) return;
    // A value that decides a branch may be printed too, as in a warning that it is out of range.
    std::vector<Slot> reaching_memory, printed, guards;
    bool is_before_print = false;
    for (u32 pc = code_.steps.size(); pc-- > 0;) {
      const Step& step = code_.steps[pc];
      const Kind kind = kind_at(pc);
      if (step.jumps() && step.op.guarded) guards.push_back(step.op.guard);
      if (kind == Kind::kCall || step.jumps())
        is_before_print = kind == Kind::kCall && prints(site_at(pc));
      if (kind != Kind::kLoad && kind != Kind::kStore && kind != Kind::kAtomic) continue;
      const bool is_argument =
          is_before_print && kind == Kind::kStore && site_at(pc).space == ptx::Space::kLocal;
      std::ranges::copy(step.sources(),
                        std::back_inserter(is_argument ? printed : reaching_memory));
    }
    const auto origins = [&](const std::vector<Slot>& values) {
      return slice(values, 0, code_.steps.size());
    };
    const std::set<u32> used = origins(reaching_memory), shown = origins(printed),
                        deciding = origins(guards);
    for (u32 pc = 0; pc < code_.steps.size(); ++pc) {
      if (kind_at(pc) != Kind::kLoad) continue;
      facts_at(pc).only_decides =
          !used.contains(pc) && (!shown.contains(pc) || deciding.contains(pc));
    }
  }

  void mark_fenced_loads() {
    std::vector<u32> steps;
    for (u32 pc = 0; pc < code_.steps.size(); ++pc) {
      if (kind_at(pc) != Kind::kOther || code_.steps[pc].jumps()) steps.push_back(pc);
    }
    for (std::size_t i = 1; i + 1 < steps.size(); ++i) {
      if (kind_at(steps[i]) != Kind::kLoad) continue;
      facts_at(steps[i]).is_fenced =
          kind_at(steps[i - 1]) == Kind::kFence && kind_at(steps[i + 1]) == Kind::kFence;
    }
  }

  // A plain load whose value comes back to its own address: by a store, or as a cas's comparand.
  void mark_round_trips() {
    for (const auto& [place, steps] : accesses_) {
      if (std::ranges::none_of(steps, [&](u32 pc) { return kind_at(pc) == Kind::kLoad; })) continue;
      for (const u32 write : steps) {
        const Site& site = site_at(write);
        const bool is_cas = site.atomic_op == AtomicOp::kCas;
        if (site.kind != Kind::kStore && !is_cas) continue;
        const std::span<const Slot> values = code_.steps[write].sources().subspan(1);
        const std::set<u32> origins = slice(is_cas ? values.first(1) : values, 0, write, kNearby);
        for (const u32 read : steps) {
          if (kind_at(read) != Kind::kLoad) continue;
          if (!origins.contains(read)) {
            if (!is_cas && decides(read, write))
              facts_at(read).check_then_act = facts_at(write).check_then_act = true;
          } else if (is_cas) {
            facts_at(read).seeds_cas = true;
          } else {
            facts_at(read).read_modify_write = facts_at(write).read_modify_write = true;
          }
        }
      }
    }
  }

  // Arguments are the stores to local memory that stand before a call.
  void list_loads_of_arguments(std::vector<Call>& calls) const {
    std::vector<u32> loads;
    for (u32 pc = 0; pc < code_.steps.size(); ++pc) {
      const Step& step = code_.steps[pc];
      if (step.op.control == Control::kCall)
        calls[step.op.immediate].loads_of_arguments = std::exchange(loads, {});
      if (kind_at(pc) != Kind::kStore || site_at(pc).space != ptx::Space::kLocal) continue;
      const auto same = accesses_.find({source_of(step.sources()[1]), 0});
      if (same == accesses_.end()) continue;
      for (const u32 access : same->second) {
        if (site_at(access).is_plain_load()) loads.push_back(code_.steps[access].op.site);
      }
    }
  }

  // The compiler merges the stores before an early return with those at the function's end.
  void mark_merged_ends() {
    for (const BasicBlock& block : basic_blocks(code_)) {
      if (!block.successors.empty()) continue;
      bool has_two_sources = false, reads = false;
      for (u32 pc = block.begin; pc < block.end; ++pc) {
        code_.steps[pc].for_each_input(
            [&](u32 reg) { has_two_sources |= writers_[reg].size() > 1; });
        reads |= kind_at(pc) == Kind::kLoad;
      }
      for (u32 pc = block.begin; pc < block.end && has_two_sources && !reads; ++pc) {
        if (code_.steps[pc].has_site) facts_at(pc).tail_merged = true;
      }
    }
  }

  void classify(Loop& loop) {
    std::vector<Slot> exits, branches, stored;
    bool calls = false;
    for (u32 pc = loop.begin; pc < loop.end; ++pc) {
      const Step& step = code_.steps[pc];
      calls |= step.op.control == Control::kCall;
      if (kind_at(pc) == Kind::kStore && site_at(pc).space != ptx::Space::kGlobal) {
        stored.insert(stored.end(), step.sources().begin() + 1, step.sources().end());
      }
      if (!step.op.guarded || !(step.jumps() || step.leaves())) continue;
      branches.push_back(step.op.guard);
      if (leaves(loop, pc) || (step.jumps() && leaves_next(loop, pc))) {
        exits.push_back(step.op.guard);
      }
    }
    std::set<u32> deciding = slice(exits, loop.begin, loop.end);
    const bool only_last_leaves = exits.size() == 1 && code_.steps[loop.end - 1].op.guarded;
    loop.endless = !calls && deciding.empty() && (exits.empty() || only_last_leaves);
    loop.counted = std::ranges::any_of(deciding, [&](u32 pc) { return counts(loop, pc); });
    // `if (poll()) done = true` reaches the exit by a branch, and a block's verdict by memory.
    const auto any = [&](auto test) { return std::ranges::any_of(deciding, test); };
    if (any([&](u32 pc) { return sets_constant(pc); })) {
      deciding.merge(slice(branches, loop.begin, loop.end));
    }
    const bool through_memory = any([&](u32 pc) {
      return kind_at(pc) == Kind::kLoad && site_at(pc).space != ptx::Space::kGlobal &&
             !site_at(pc).strong();
    });
    if (through_memory) {
      deciding.merge(slice(stored, loop.begin, loop.end));
      const auto is_constant = [](Slot slot) { return bank_of(slot) != Bank::kFrame; };
      if (std::ranges::any_of(stored, is_constant) ||
          any([&](u32 pc) { return sets_constant(pc); })) {
        deciding.merge(slice(branches_to_stores(loop), loop.begin, loop.end));
      }
    }
    loop.polls = through_memory && calls;
    for (const u32 pc : deciding) {
      if (!code_.steps[pc].has_site) continue;
      const Site& site = site_at(pc);
      const bool rereads = site.kind == Kind::kLoad && !loop.counted && has_fixed_address(loop, pc);
      if (!site.reads_strongly() && site.kind != Kind::kClock && !rereads) continue;
      if (site.kind != Kind::kClock || !loop.polls) loop.site = code_.steps[pc].op.site;
      loop.polls = facts_at(pc).polled = true;
    }
  }

  // A first try that stands before its loop is as much a poll as the loop's own.
  void spread_polls() {
    std::set<ptx::LocationId> locations;
    for (const auto& [place, steps] : accesses_) {
      if (std::ranges::none_of(steps, [&](u32 pc) { return facts_at(pc).polled; })) continue;
      for (const u32 pc : steps) {
        if (!site_at(pc).reads_strongly()) continue;
        facts_at(pc).polled = true;
        locations.insert(site_at(pc).instruction->location);
      }
    }
    locations.erase(ptx::kNoLocation);
    for (const auto& [place, steps] : accesses_) {
      for (const u32 pc : steps) {
        const Site& site = site_at(pc);
        facts_at(pc).polled |=
            site.reads_strongly() && locations.contains(site.instruction->location);
      }
    }
  }

 private:
  // Bounds the search from each store, which would otherwise be quadratic in a long kernel.
  static constexpr std::size_t kNearby = 64;

  const Site& site_at(u32 pc) const { return sites_[code_.steps[pc].op.site]; }
  SiteFacts& facts_at(u32 pc) { return facts_[code_.steps[pc].op.site]; }
  Kind kind_at(u32 pc) const { return code_.steps[pc].has_site ? site_at(pc).kind : Kind::kOther; }

  // An access's address register and offset.
  std::pair<Slot, u64> place_of(u32 pc) const {
    return {source_of(code_.steps[pc].sources()[0]), code_.steps[pc].op.immediate};
  }

  // Sees through copies and cvta.
  Slot source_of(Slot base) const {
    for (int hops = 0; hops < 8 && bank_of(base) == Bank::kFrame; ++hops) {
      const std::vector<u32>& writers = writers_[plane_of(base)];
      if (writers.size() != 1 || !code_.steps[writers[0]].is_copy) break;
      base = code_.steps[writers[0]].operands[1];
    }
    return base;
  }

  // The conditions under which a loop stores a constant where the rest of its block can read it.
  std::vector<Slot> branches_to_stores(const Loop& loop) const {
    std::vector<Slot> guards;
    std::vector<u32> open;  // branches forward that are not yet joined
    for (u32 pc = loop.begin; pc < loop.end; ++pc) {
      const Step& step = code_.steps[pc];
      std::erase_if(open, [&](u32 branch) { return code_.steps[branch].target <= pc; });
      if (step.op.control == Control::kBranch && step.op.guarded) open.push_back(pc);
      if (kind_at(pc) != Kind::kStore || site_at(pc).space == ptx::Space::kGlobal) continue;
      for (const u32 branch : open) guards.push_back(code_.steps[branch].op.guard);
      if (step.op.guarded) guards.push_back(step.op.guard);
    }
    return guards;
  }

  // Whether a branch between the two steps depends on the first one's value.
  bool decides(u32 read, u32 write) const {
    std::vector<Slot> guards;
    for (u32 pc = read; pc <= write && write - read < kNearby; ++pc) {
      if (code_.steps[pc].op.guarded) guards.push_back(code_.steps[pc].op.guard);
    }
    return slice(guards, read, write).contains(read);
  }

  bool leaves(const Loop& loop, u32 pc) const {
    const Step& step = code_.steps[pc];
    return step.leaves() || (step.jumps() && (step.target < loop.begin || step.target >= loop.end));
  }
  bool leaves_next(const Loop& loop, u32 pc) const {
    return pc + 1 == loop.end || (!code_.steps[pc + 1].op.guarded && leaves(loop, pc + 1));
  }

  bool has_fixed_address(const Loop& loop, u32 pc) {
    const bool is_own = site_at(pc).space == ptx::Space::kLocal;
    return !is_own && slice(code_.steps[pc].sources().first(1), loop.begin, loop.end, 1).empty();
  }

  bool sets_constant(u32 pc) const {
    const Step& step = code_.steps[pc];
    return step.is_copy && bank_of(step.operands[1]) != Bank::kFrame;
  }

  // Whether the step computes its value from its own in the iteration before.
  bool counts(const Loop& loop, u32 pc) const {
    const Step& step = code_.steps[pc];
    return !step.has_site && step.op.flow == Flow::kComputes &&
           slice(step.sources(), loop.begin, loop.end, kNearby).contains(pc);
  }

  // The steps in [begin, end) that the slots' values come from. It stops at memory.
  std::set<u32> slice(std::span<const Slot> slots, u32 begin, u32 end,
                      std::size_t limit = ~std::size_t{0}) const {
    std::set<u32> found;
    std::vector<u32> open;
    for (const Slot slot : slots) {
      if (bank_of(slot) == Bank::kFrame) open.push_back(plane_of(slot));
    }
    for (std::size_t next = 0; next < open.size() && found.size() < limit; ++next) {
      for (const u32 pc : writers_[open[next]]) {
        if (pc < begin || pc >= end || !found.insert(pc).second) continue;
        const Step& step = code_.steps[pc];
        const Kind kind = step.has_site ? sites_[step.op.site].kind : Kind::kOther;
        if (kind == Kind::kLoad || kind == Kind::kAtomic || kind == Kind::kWait) continue;
        step.for_each_input([&](u32 reg) { open.push_back(reg); });
      }
    }
    return found;
  }

  Code& code_;
  const std::vector<Site>& sites_;
  std::vector<SiteFacts>& facts_;          // beside sites_
  std::vector<std::vector<u32>> writers_;  // by register
  std::map<std::pair<Slot, u64>, std::vector<u32>> accesses_;
};

}  // namespace

void find_site_facts(Code& code, Program& program) {
  program.facts.resize(program.sites.size());
  Classifier classifier(code, program.sites, program.facts);
  classifier.mark_used_results();
  classifier.mark_values_that_only_decide();
  classifier.mark_fenced_loads();
  classifier.mark_round_trips();
  classifier.list_loads_of_arguments(program.calls);
  classifier.mark_merged_ends();
  for (Loop& loop : code.loops) classifier.classify(loop);
  classifier.spread_polls();
}

}  // namespace gridlock::isa
