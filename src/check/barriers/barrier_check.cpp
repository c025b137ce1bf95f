// Finds barriers that not all threads reach alike.
//
// A warp split over an aligned barrier is undefined. Whole warps that meet it from different lines,
// or skip it, get through on today's GPUs. Threads that return early and store nothing after the
// barrier's place in the code are fine, except at OpenCL's barrier. Where the source has no
// `return` that they could have taken, they have skipped it, or left its loop early.
#include <algorithm>
#include <map>
#include <vector>

#include "check/check.h"
#include "isa/vectors.h"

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

// The compiler may copy one barrier of the source, as when it unrolls a loop.
bool same_barrier(const Block& block, const Barrier::Arrival& a, const Barrier::Arrival& b) {
  if (a.pc == b.pc) return a.spaces == b.spaces;
  const isa::Site &one = site_at(block, a.pc), &other = site_at(block, b.pc);
  // An amendment's barrier orders all memory, and so goes with any flags.
  if (a.spaces != b.spaces && !one.inserted && !other.inserted) return false;
  if (!one.aligned || !other.aligned) return true;
  return one.inserted == other.inserted && one.module == other.module &&
         one.instruction->location != ptx::kNoLocation &&
         one.instruction->location == other.instruction->location;
}

const machine::Group& waiting_group(const Barrier::Arrival& arrival) {
  return *std::ranges::find_if(arrival.warp->groups, [&](const machine::Group& group) {
    return (group.lanes & arrival.lanes) != 0;
  });
}

// The calls that lead to an operation, from the kernel's on, and then the operation itself.
using CallPath = std::vector<u32>;

CallPath path_to(u32 pc, std::span<const machine::CallFrame> calls) {
  CallPath path;
  path.reserve(calls.size() + 1);
  for (const machine::CallFrame& frame : calls) path.push_back(frame.call);
  path.push_back(pc);
  return path;
}

// Of the arguments that the lanes passed to a group copy, at which they still wait.
isa::Source<u64> digests_of(const Barrier::Arrival& arrival) {
  const Warp& warp = *arrival.warp;
  const isa::Op& op = warp.block->grid->program->ops[arrival.pc];
  const isa::Registers registers{banks_of(warp, waiting_group(arrival).first_plane())};
  return registers.read<u64>(op[op.sources - 1]);
}

std::optional<Fault> find_other_arguments(const Block& block, const Barrier& barrier) {
  const Barrier::Arrival& first = barrier.arrivals[0];
  const u64 digest = digests_of(first)[isa::first_lane(first.lanes)];
  for (const Barrier::Arrival& arrival : barrier.arrivals) {
    if (!site_at(block, arrival.pc).group_copy) continue;
    const isa::Source<u64> digests = digests_of(arrival);
    for (const u32 lane : isa::lanes_of(arrival.lanes)) {
      if (digests[lane] == digest) continue;
      return Fault{Fault::Kind::kArgumentsDiffer, place_of(first),
                   place_of(*arrival.warp, isa::lane_bit(lane), arrival.pc)};
    }
  }
  return std::nullopt;
}

// An unrolled loop has several copies of one store.
bool any_copy_leads_to(const isa::Program& program, u32 store, u32 barrier) {
  const isa::Site& model = program.sites[program.ops[store].site];
  if (model.instruction->location == ptx::kNoLocation) return leads_to(program, store, barrier);
  for (u32 pc = 0; pc < program.ops.size(); ++pc) {
    const isa::Site& site = program.sites[program.ops[pc].site];
    if (program.ops[pc].opcode == program.ops[store].opcode && site.kind == model.kind &&
        site.body == model.body && site.instruction->location == model.instruction->location &&
        leads_to(program, pc, barrier)) {
      return true;
    }
  }
  return false;
}

class BarrierCheck final : public Check {
 public:
  bool reset(const machine::Run& run) override;

  bool watches_loads() const override { return false; }
  void on_access(const machine::Access& access) override;
  void on_block_start(const machine::Block& block) override;
  void on_exit(const machine::Warp& warp, isa::LaneMask lanes) override;
  void on_barrier(const machine::Block& block, const machine::Barrier& barrier,
                  bool whole) override;

 private:
  struct Exit {
    const machine::Warp* warp;
    isa::LaneMask lanes;
  };

  // The first time that a barrier of the source opened.
  struct Opening {
    ptx::LocationId location;
    std::size_t exits_before;
  };
  struct History {
    std::vector<Exit> exits;
    std::vector<Opening> openings;
    std::vector<isa::Plane> last_stores;  // by warp and lane: an operation, or a path
  };
  static constexpr u32 kNoStore = ~u32{0};
  static constexpr u32 kFirstPath = u32{1} << 31;  // from here on, places in `paths_`

  [[gnu::noinline]] u32 number_path_to(const machine::Access& store);
  void check_lines(const machine::Block& block, const machine::Barrier& barrier);
  void check_exits(const machine::Block& block, const machine::Barrier& barrier);
  bool lies_after(const isa::Program& program, u32 store, u32 barrier);
  bool follows(const isa::Program& program, const CallPath& store, const Barrier::Arrival& arrival);
  bool went_round(const machine::Block& block, std::size_t exit, u32 barrier);

  std::vector<History> blocks_;  // by slot
  std::map<std::pair<const isa::Op*, u32>, bool> lies_after_;
  std::map<CallPath, u32> path_numbers_;
  std::vector<CallPath> paths_;
};

bool BarrierCheck::reset(const machine::Run& run) {
  lies_after_.clear();
  path_numbers_.clear();
  paths_.clear();
  return std::ranges::any_of(run.grids(),
                             [](const machine::Grid& grid) { return grid.program->meets; });
}

void BarrierCheck::on_block_start(const Block& block) {
  if (blocks_.size() <= block.slot) blocks_.resize(block.slot + 1);
  History& history = blocks_[block.slot];
  history.exits.clear();
  history.openings.clear();
  history.last_stores.resize(block.warps.size());
  for (isa::Plane& stores : history.last_stores) isa::fill(stores, kNoStore);
}

u32 BarrierCheck::number_path_to(const machine::Access& store) {
  const auto [known, is_new] =
      path_numbers_.try_emplace(path_to(store.pc, *store.calls), kFirstPath + paths_.size());
  if (is_new) paths_.push_back(known->first);
  return known->second;
}

void BarrierCheck::on_access(const machine::Access& access) {
  const isa::Site::Kind kind = access.site->kind;
  if (kind != isa::Site::Kind::kStore && kind != isa::Site::Kind::kAtomic) return;
  const LaneMask lanes =
      access.issuer == machine::Access::kOwnLanes ? access.lanes : isa::lane_bit(access.issuer);
  const u32 store = access.calls->empty() ? access.pc : number_path_to(access);
  isa::fill(blocks_[access.warp->block->slot].last_stores[access.warp->index], store, lanes);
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
  const bool counted = site_at(block, barrier.arrivals.back().pc).counted;
  for (std::size_t i = 1; i < arrivals.size(); ++i) {
    const Barrier::Arrival &before = arrivals[i - 1], &own = arrivals[i];
    // The same lanes may arrive twice, at `bar.arrive` and then at `bar.sync`.
    const bool same_warp = before.warp == own.warp && (before.lanes & own.lanes) == 0;
    if ((!same_warp && (fault || counted)) || same_barrier(block, before, own)) continue;
    fault = Fault{same_warp ? Fault::Kind::kWarpSplit : Fault::Kind::kBarriersDiffer,
                  place_of(before), place_of(own)};
  }
  if (!fault && site_at(block, arrivals[0].pc).group_copy) {
    fault = find_other_arguments(block, barrier);
  }
  if (fault) report(*fault);
}

bool BarrierCheck::lies_after(const isa::Program& program, u32 store, u32 barrier) {
  const auto [entry, is_new] = lies_after_.try_emplace({&program.ops[store], barrier});
  if (is_new && leads_to(program, barrier, store) && !any_copy_leads_to(program, store, barrier)) {
    // `{ out[i] = 0; return; }` and a store after the barrier can compile to one instruction.
    const isa::Site& site = program.sites[program.ops[store].site];
    entry->second = !site.facts->may_precede_return;
  }
  return entry->second;
}

// Compares the two in the innermost call that holds both.
bool BarrierCheck::follows(const isa::Program& program, const CallPath& store,
                           const Barrier::Arrival& arrival) {
  if (store[0] != arrival.kernel_pc || !arrival.waits)
    return lies_after(program, store[0], arrival.kernel_pc);
  const CallPath barrier = path_to(arrival.pc, waiting_group(arrival).calls);
  const auto [own, other] = std::ranges::mismatch(store, barrier);
  // The store may be of an earlier round of a loop around the call.
  const auto is_repeated = [&](u32 call) { return leads_to(program, call + 1, call); };
  return own != store.end() && other != barrier.end() && lies_after(program, *own, *other) &&
         std::none_of(store.begin(), own, is_repeated);
}

bool BarrierCheck::went_round(const Block& block, std::size_t exit, u32 barrier) {
  const isa::Site& site = site_at(block, barrier);
  const std::vector<Opening>& openings = blocks_[block.slot].openings;
  const auto first = std::ranges::find(openings, site.instruction->location, &Opening::location);
  if (first == openings.end() || first->location == ptx::kNoLocation || exit < first->exits_before)
    return site.facts->is_in_branch;
  return !site.facts->function_may_return_early;
}

void BarrierCheck::check_exits(const Block& block, const Barrier& barrier) {
  std::optional<Fault> fault;
  const bool counted = site_at(block, barrier.arrivals.back().pc).counted;
  const History& history = blocks_[block.slot];
  for (std::size_t i = 0; i < history.exits.size(); ++i) {
    const auto [warp, lanes] = history.exits[i];
    const auto own = std::ranges::find(barrier.arrivals, warp, &Barrier::Arrival::warp);
    const bool splits = own != barrier.arrivals.end();
    if (splits && (own->lanes & lanes) != 0) continue;  // they arrived, and did not have to wait
    const Barrier::Arrival& arrival = splits ? *own : barrier.arrivals[0];
    if (!site_at(block, arrival.pc).aligned || (!splits && ((fault && fault->other) || counted)))
      continue;
    const Fault::Kind kind = splits ? Fault::Kind::kWarpSplit : Fault::Kind::kBarrierSkipped;
    const Fault skipped{.kind = Fault::Kind::kBarrierSkipped,
                        .at = place_of(arrival),
                        .missing = lanes,
                        .skipped_by = warp->index * isa::kWarpSize + isa::first_lane(lanes)};
    if (site_at(block, arrival.pc).needs_whole_block) {
      fault = skipped;
      continue;
    }
    if (!fault && !counted && went_round(block, i, arrival.pc)) {
      fault = skipped;
    }
    const isa::Plane& last_stores = history.last_stores[warp->index];
    for (LaneMask rest = lanes; rest != 0;) {
      const u32 store = last_stores[isa::first_lane(rest)];
      if (store != kNoStore) {
        const CallPath path = store < kFirstPath ? CallPath{store} : paths_[store - kFirstPath];
        if (follows(*block.grid->program, path, arrival))
          fault = Fault{kind, place_of(arrival), place_of(*warp, rest, path.back())};
      }
      rest &= ~isa::lanes_holding(last_stores, store);
    }
  }
  if (fault) report(*fault);
}

}  // namespace

std::unique_ptr<Check> make_barrier_check() { return std::make_unique<BarrierCheck>(); }

}  // namespace gridlock::check
