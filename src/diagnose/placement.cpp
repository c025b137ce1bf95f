#include "diagnose/placement.h"

#include <algorithm>
#include <map>

namespace gridlock::diagnose {
namespace {

using isa::Control;
using isa::Site;

// The conditions of one program. Its operations are laid out so that only loops jump back.
class Conditions {
 public:
  explicit Conditions(const isa::Program& program)
      : program_(program), first_jump_to_(program.ops.size(), kNone) {
    for (u32 pc = program.ops.size(); pc-- > 0;) {
      const isa::Op& op = program.ops[pc];
      if (op.control == Control::kBranch) first_jump_to_[target_of(op)] = pc;
      if (op.site != 0) pcs_[program.sites[op.site].instruction] = pc;
    }
  }

  // The nearest branch that every path to the instruction passes, and some paths leave without it.
  const ptx::Instruction* around(const Site& site, const ptx::Instruction* instruction) const {
    const auto found = pcs_.find(instruction);
    if (found == pcs_.end()) return nullptr;
    const u32 own = found->second;
    u32 first_entry = kNone;
    bool avoidable = false;
    for (u32 pc = own; pc-- > 0;) {
      const isa::Op& op = program_.ops[pc];
      const bool branches = op.control == Control::kBranch;
      first_entry = std::min(first_entry, first_jump_to_[pc + 1]);
      avoidable |= (branches && target_of(op) > own) || op.control == Control::kExit;
      if (!op.guarded || !avoidable || first_entry < pc) continue;
      if (!branches && op.control != Control::kExit) continue;
      const Site& condition = program_.sites[op.site];
      return condition.body == site.body ? condition.instruction : nullptr;
    }
    return nullptr;
  }

  std::size_t loops_around(const ptx::Instruction* instruction) const {
    const auto found = pcs_.find(instruction);
    return std::ranges::count_if(program_.loops, [&](const isa::Loop& loop) {
      return found != pcs_.end() && loop.begin <= found->second && found->second < loop.end;
    });
  }

 private:
  static constexpr u32 kNone = ~u32{0};

  const isa::Program& program_;
  std::vector<u32> first_jump_to_;
  std::map<const ptx::Instruction*, u32> pcs_;  // but for the first site, which nothing is around
};

bool same_statement(const Site& site, const ptx::Instruction& a, const ptx::Instruction& b) {
  const Location one = locate(site, a), other = locate(site, b);
  return !one.file.empty() && one.file == other.file && one.line == other.line &&
         one.column == other.column;
}

// An unrolled loop has several branches, and what goes before the loop goes before them all.
const ptx::Instruction* enclosing_statement(const Conditions& conditions, const Site& site,
                                            unsigned level) {
  const ptx::Instruction* at = site.instruction;
  for (; level > 0; --level) {
    at = conditions.around(site, at);
    if (at == nullptr) return nullptr;
    for (;;) {
      const ptx::Instruction* const outer = conditions.around(site, at);
      if (outer == nullptr || !same_statement(site, *at, *outer) ||
          conditions.loops_around(outer) != conditions.loops_around(at)) {
        break;
      }
      at = outer;
    }
  }
  return at;
}

// No edit of the source can put a barrier between two reads of one statement.
bool continues_reads(const Site& before, const Site& site) {
  return before.kind == Site::Kind::kLoad && site.kind == Site::Kind::kLoad &&
         before.body == site.body && before.instruction->location != ptx::kNoLocation &&
         same_statement(site, *before.instruction, *site.instruction);
}

}  // namespace

bool any_site(const machine::Run& run, const SiteTest& test) {
  return std::ranges::any_of(run.grids(), [&](const machine::Grid& grid) {
    return std::ranges::any_of(grid.program->sites, test);
  });
}

Remedies place_remedies(const machine::Run& run, Remedy::Kind kind, const SiteTest& test,
                        unsigned level) {
  const bool meets = isa::Amendments::Change::meets_before(kind);
  Remedies remedies;
  for (const machine::Grid& grid : run.grids()) {
    const Conditions conditions(*grid.program);
    const std::vector<Site>& sites = grid.program->sites;
    for (std::size_t i = 0; i < sites.size(); ++i) {
      if (!test(sites[i])) continue;
      std::size_t first = i;
      while (meets && first > 0 && continues_reads(sites[first - 1], sites[first])) --first;
      const Site& site = sites[first];
      const ptx::Instruction* const at = enclosing_statement(conditions, site, level);
      if (at == nullptr) continue;
      const SourceLine line = line_of(site, *at);
      auto same = std::ranges::find(remedies, line, &Remedy::line);
      if (same == remedies.end())
        same = remedies.insert(same, {kind, line, locate(site, *at), site.kind});
      if (std::ranges::count(same->instructions, at) == 0) same->instructions.push_back(at);
    }
  }
  return remedies;
}

isa::Amendments amendments_for(const Remedies& remedies) {
  isa::Amendments amendments;
  for (const Remedy& remedy : remedies) {
    amendments.fences_for_block |= remedy.for_block;
    for (const ptx::Instruction* const at : remedy.instructions) {
      amendments.changes.push_back({remedy.kind, at});
    }
  }
  return amendments;
}

}  // namespace gridlock::diagnose
