#include "check/barriers/barrier_check.h"

#include <algorithm>

#include "machine/simd.h"

namespace gridlock::check {
namespace {

using isa::LaneMask;
using machine::Barrier;
using machine::Block;
using machine::Fault;
using machine::Place;
using machine::Warp;

const isa::Site& site_at(const Block& block, u32 pc) {
  const isa::Program& program = *block.grid->program;
  return program.sites[program.ops[pc].site];
}

Place place_of(const Warp& warp, LaneMask lanes, u32 pc) {
  const Block& block = *warp.block;
  return {block.grid->first_site + block.grid->program->ops[pc].site, block.id,
          warp.index * isa::kWarpSize + isa::first_lane(lanes)};
}

Place place_of(const Barrier::Arrival& arrival) {
  return place_of(*arrival.warp, arrival.lanes, arrival.pc);
}

bool is_opencl(const Block& block) {
  return block.grid->launch->language == report::Language::kOpenCl;
}

// The compiler may copy one barrier of the source, as when it unrolls a loop.
bool same_barrier(const Block& block, const Barrier::Arrival& a, const Barrier::Arrival& b) {
  if (a.spaces != b.spaces) return false;
  if (a.pc == b.pc) return true;
  const isa::Site &one = site_at(block, a.pc), &other = site_at(block, b.pc);
  if (!one.aligned || !other.aligned) return true;
  return one.inserted == other.inserted && one.module == other.module &&
         one.instruction->location != ptx::kNoLocation &&
         one.instruction->location == other.instruction->location;
}

// An unrolled loop has several copies of one store.
bool any_copy_leads_to(const isa::Program& program, u32 store, u32 barrier) {
  const isa::Site& model = program.sites[program.ops[store].site];
  if (model.instruction->location == ptx::kNoLocation) return leads_to(program, store, barrier);
  for (u32 pc = 0; pc < program.ops.size(); ++pc) {
    const isa::Site& site = program.sites[program.ops[pc].site];
    if (program.ops[pc].run == program.ops[store].run && site.body == model.body &&
        site.instruction->location == model.instruction->location &&
        leads_to(program, pc, barrier)) {
      return true;
    }
  }
  return false;
}

}  // namespace

// In PTX an early return looks like a branch around the rest. Only the source tells them apart.
bool BarrierCheck::may_return_early(const isa::Site& site, bool only_before_it) const {
  const std::vector<ptx::Instruction>& all = site.body->instructions;
  const Location start = locate(site, all.front()), own = locate(site);
  u32 last = own.line;
  if (!only_before_it) last = locate(site, all.back()).line;
  const std::string text = sources_.text(own.file, start.line, last);
  return start.file != own.file || own.line < start.line || own.line > last || text.empty() ||
         text.find("return") != std::string::npos;
}

void BarrierCheck::begin() {
  faults_ = {};
  lies_after_.clear();
  has_return_.clear();
}

void BarrierCheck::on_block_start(const Block& block) {
  if (blocks_.size() <= block.slot) blocks_.resize(block.slot + 1);
  blocks_[block.slot].exits.clear();
  blocks_[block.slot].openings.clear();
}

void BarrierCheck::on_exit(const Warp& warp, LaneMask lanes) {
  blocks_[warp.block->slot].exits.push_back({&warp, lanes});
}

void BarrierCheck::on_barrier(const Block& block, const Barrier& barrier, bool /*whole*/) {
  check_lines(block, barrier);
  History& history = blocks_[block.slot];
  if (!history.exits.empty()) check_exits(block, barrier);
  const ptx::LocationId location = site_at(block, barrier.arrivals[0].pc).instruction->location;
  if (std::ranges::count(history.openings, location, &Opening::location) == 0) {
    history.openings.push_back({location, history.exits.size()});
  }
}

void BarrierCheck::check_lines(const Block& block, const Barrier& barrier) {
  const std::vector<Barrier::Arrival>& arrivals = barrier.arrivals;
  std::optional<Fault> fault;
  for (std::size_t i = 1; i < arrivals.size(); ++i) {
    const Barrier::Arrival &before = arrivals[i - 1], &own = arrivals[i];
    const bool same_warp = before.warp == own.warp;
    if ((!same_warp && (fault || barrier.counted)) || same_barrier(block, before, own)) continue;
    fault = Fault{same_warp ? Fault::Kind::kWarpSplit : Fault::Kind::kBarriersDiffer,
                  place_of(before), place_of(own)};
  }
  if (fault) faults_.add(*fault);
}

bool BarrierCheck::lies_after(const isa::Program& program, u32 store, u32 barrier) {
  const auto [entry, is_new] = lies_after_.try_emplace({&program.ops[store], barrier});
  if (is_new && leads_to(program, barrier, store) && !any_copy_leads_to(program, store, barrier)) {
    // `{ out[i] = 0; return; }` and a store after the barrier can compile to one instruction.
    const isa::Site& site = program.sites[program.ops[store].site];
    entry->second = !site.facts->tail_merged || !may_return_early(site, true);
  }
  return entry->second;
}

bool BarrierCheck::left_its_loop(const Block& block, std::size_t exit, u32 barrier) {
  const isa::Site& site = site_at(block, barrier);
  const std::vector<Opening>& openings = blocks_[block.slot].openings;
  const auto first = std::ranges::find(openings, site.instruction->location, &Opening::location);
  if (first == openings.end() || first->location == ptx::kNoLocation || exit < first->exits_before)
    return false;
  const auto [entry, is_new] = has_return_.try_emplace(&site);
  if (is_new) entry->second = may_return_early(site, false);
  return !entry->second;
}

void BarrierCheck::check_exits(const Block& block, const Barrier& barrier) {
  std::optional<Fault> fault;
  const History& history = blocks_[block.slot];
  for (std::size_t i = 0; i < history.exits.size(); ++i) {
    const auto [warp, lanes] = history.exits[i];
    const auto own = std::ranges::find(barrier.arrivals, warp, &Barrier::Arrival::warp);
    const bool splits = own != barrier.arrivals.end();
    const Barrier::Arrival& arrival = splits ? *own : barrier.arrivals[0];
    if (!site_at(block, arrival.pc).aligned ||
        (!splits && ((fault && fault->other) || barrier.counted)))
      continue;
    const Fault::Kind kind = splits ? Fault::Kind::kWarpSplit : Fault::Kind::kBarrierSkipped;
    if (is_opencl(block)) {
      fault =
          Fault{.kind = Fault::Kind::kBarrierSkipped, .at = place_of(arrival), .missing = lanes};
      continue;
    }
    if (!fault && !barrier.counted && left_its_loop(block, i, arrival.pc)) {
      fault =
          Fault{.kind = Fault::Kind::kBarrierSkipped, .at = place_of(arrival), .missing = lanes};
    }
    for (LaneMask rest = lanes; rest != 0;) {
      const u32 store = warp->last_store[isa::first_lane(rest)];
      if (store != Warp::kNowhere && lies_after(*block.grid->program, store, arrival.kernel_pc)) {
        fault = Fault{kind, place_of(arrival), place_of(*warp, rest, store)};
      }
      rest &= ~machine::simd::lanes_holding(warp->last_store, store);
    }
  }
  if (fault) faults_.add(*fault);
}

}  // namespace gridlock::check
