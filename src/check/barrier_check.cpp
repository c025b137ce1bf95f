#include "check/barrier_check.h"

#include <algorithm>

#include "machine/simd.h"

namespace gridlock::check {
namespace {

using machine::Barrier;
using machine::Block;
using machine::Fault;
using machine::LaneMask;
using machine::Place;
using machine::u32;
using machine::Warp;

const machine::Site& site_at(const Block& block, u32 pc) {
  const machine::Program& program = *block.grid->program;
  return program.sites[program.ops[pc].site];
}

Place place_of(const Warp& warp, LaneMask lanes, u32 pc) {
  const Block& block = *warp.block;
  return {block.grid->first_site + block.grid->program->ops[pc].site, block.id,
          warp.index * machine::kWarpSize + machine::first_lane(lanes)};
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
  const machine::Site &one = site_at(block, a.pc), &other = site_at(block, b.pc);
  if (!one.aligned || !other.aligned) return true;
  return one.inserted == other.inserted && one.module == other.module &&
         one.instruction->location != ptx::kNoLocation &&
         one.instruction->location == other.instruction->location;
}

// `{ out[i] = 0; return; }` and a store after the barrier can compile to one instruction. Only the
// source tells that from a barrier inside an if.
bool may_precede_a_return(const machine::Site& store) {
  if (!store.ends_two_paths) return false;
  const report::Location start = locate(store, store.body->instructions[0]), end = locate(store);
  const std::string text = machine::source_text(end.file, start.line, end.line);
  return start.file != end.file || text.empty() || text.find("return") != std::string::npos;
}

}  // namespace

void BarrierCheck::begin() {
  faults_ = {};
  lies_after_.clear();
}

void BarrierCheck::on_block_start(const Block& block) {
  if (exits_.size() <= block.slot) exits_.resize(block.slot + 1);
  exits_[block.slot].clear();
}

void BarrierCheck::on_exit(const Warp& warp, LaneMask lanes) {
  exits_[warp.block->slot].push_back({&warp, lanes});
}

void BarrierCheck::on_barrier(const Block& block, const Barrier& barrier, bool /*whole*/) {
  check_lines(block, barrier);
  if (!exits_[block.slot].empty()) check_exits(block, barrier);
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

bool BarrierCheck::lies_after(const machine::Program& program, u32 store, u32 barrier) {
  const auto [entry, is_new] = lies_after_.try_emplace({&program.ops[store], barrier});
  if (is_new && leads_to(program, barrier, store) && !leads_to(program, store, barrier)) {
    entry->second = !may_precede_a_return(program.sites[program.ops[store].site]);
  }
  return entry->second;
}

void BarrierCheck::check_exits(const Block& block, const Barrier& barrier) {
  std::optional<Fault> fault;
  for (const auto& [warp, lanes] : exits_[block.slot]) {
    const auto own = std::ranges::find(barrier.arrivals, warp, &Barrier::Arrival::warp);
    const bool splits = own != barrier.arrivals.end();
    const Barrier::Arrival& arrival = splits ? *own : barrier.arrivals[0];
    if (!site_at(block, arrival.pc).aligned || (!splits && (fault || barrier.counted))) continue;
    const Fault::Kind kind = splits ? Fault::Kind::kWarpSplit : Fault::Kind::kBarrierSkipped;
    if (is_opencl(block)) {
      fault =
          Fault{.kind = Fault::Kind::kBarrierSkipped, .at = place_of(arrival), .missing = lanes};
      continue;
    }
    for (LaneMask rest = lanes; rest != 0;) {
      const u32 store = warp->last_store[machine::first_lane(rest)];
      if (store != Warp::kNowhere && lies_after(*block.grid->program, store, arrival.kernel_pc)) {
        fault = Fault{kind, place_of(arrival), place_of(*warp, rest, store)};
      }
      rest &= ~machine::simd::lanes_holding(warp->last_store, store);
    }
  }
  if (fault) faults_.add(*fault);
}

}  // namespace gridlock::check
