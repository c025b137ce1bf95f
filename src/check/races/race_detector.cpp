#include "check/races/race_detector.h"

#include <algorithm>
#include <utility>

namespace gridlock::check {
namespace {

using isa::lanes_of;
using isa::Site;

constexpr std::size_t kMaxDeferred = 4096;
}  // namespace

void RaceDetector::begin(const machine::Run& run, const machine::Schedule& schedule,
                         Predictor& predictor, bool shortcuts, const IdleReads* idle) {
  idle_ = idle;
  waiver_ = {};
  waived_ = 0;
  layout_ = RecordLayout(run);
  order_.begin(run, schedule.isolated, layout_.last_clock());
  std::function<void()> lacks_readers;
  if (shortcuts && predictor.may_ignore_readers()) {
    lacks_readers = [this] {
      predictor_->needed_readers();
      stop_run(machine::Interruption::kMispredicted);
    };
  }
  rules_.begin(run, layout_, std::move(lacks_readers));
  is_in_rounds_ = schedule.rounds;
  predictor_ = &predictor;
  shortcuts_ = shortcuts;
  lines_.begin(shortcuts);
  screens_ = shortcuts && predictor.may_screen() &&
             std::ranges::none_of(run.grids(), [](const machine::Grid& grid) {
               return grid.program->is_asynchronous || grid.cluster_blocks > 1;
             });
  for (const auto& block : blocks_) block->grid = nullptr;
  // An interleaved run is too costly to start again for such a guess.
  phases_.assign(run.sites(),
                 schedule.is_interleaved() ? PhaseHistory::kMixed : PhaseHistory::kUnknown);
  global_.clear();
  bulk_.begin(shortcuts);
  mail_ = nullptr;
  is_exchange_ = false;
}

void RaceDetector::join_team(RaceDetector& first, machine::Mail& mail, u32 thread) {
  order_.join_team(first.order_);
  global_.join_team(first.global_);
  mail_ = &mail;
  thread_ = thread;
}

void RaceDetector::on_request(const Access& access) {
  if (mail_ == nullptr) return;
  if (predictor_->advise(access) != Predictor::Advice::kSkip)
    order_.set_has_accesses(*access.warp->block, true);
  order_.request(access);
}

void RaceDetector::on_answer(const Access& access) {
  if (mail_ != nullptr) order_.take_answer(access);
}

void RaceDetector::on_computation() {
  if (mail_ == nullptr) return;
  order_.begin_half_round(is_exchange_ = false);
  mail_->clear(thread_);
  posted_.clear();
}

void RaceDetector::post(const Access& access) {
  const machine::Block& block = *access.warp->block;
  Posted& posted = *new (posted_.take(sizeof(Posted))) Posted{
      access, record_of(access), order_.lasting_view(*access.warp, posted_)};
  posted.op = nullptr;  // what it overwrote will be gone
  mail_->send(thread_, block.slot / block.grid->cluster_blocks, posted);
}

void RaceDetector::prefetch_shadow(const Access& access, LaneMask lanes, Lookahead stage) {
  if (global_.pages() == 0) return;
  const u64 base = access.allocation->address + access.base;
  for (const u32 lane : lanes_of(lanes & ~(access.follows & lanes << 1) & ~access.repeats)) {
    const u64 address = base + access.offsets[lane];
    const Line* const line = global_.recent_line(address);
    if (line == nullptr) continue;
    stage == Lookahead::kFar ? prefetch(line) : line->prefetch_cell(address % kLineBytes);
  }
}

void RaceDetector::before_serving(const Access& access, LaneMask lanes, Lookahead stage) {
  prefetch_shadow(access, lanes, stage);
  order_.prefetch_sequences(access, lanes, stage);
}

void RaceDetector::on_exchange() {
  if (mail_ == nullptr) return;
  order_.begin_half_round(is_exchange_ = true);
  const auto prepare = [&](const Access& access, LaneMask lanes, Lookahead stage) {
    prefetch_shadow(access, lanes, stage);
  };
  mail_->deliver(thread_, prepare, [&](const Access& access, LaneMask lanes) {
    const auto& posted = static_cast<const Posted&>(access);
    Access part = access;
    part.narrow_to(lanes);
    record(global_target(part, posted.view), part, posted.record);
  });
}

RaceDetector::Target RaceDetector::global_target(const Access& access, const WarpView& view) {
  return {nullptr, access.allocation->address + access.base, global_.arena(), view, &access};
}

void RaceDetector::on_block_start(const machine::Block& block) {
  rules_.count_work_by(work_done());
  if (work_done() >= waiver_.from_work) waived_ = waiver_.arrays;
  order_.start_block(block);
  order_.set_has_accesses(block, !shortcuts_ || !block.shared.empty());
  while (blocks_.size() <= block.slot) blocks_.push_back(std::make_unique<BlockShadow>());
  BlockShadow& shadow = *blocks_[block.slot];
  shadow.arena.clear();
  shadow.arrays.resize(block.shared.size());
  const bool is_first = std::exchange(shadow.grid, block.grid) != block.grid;
  for (SharedShadow& array : shadow.arrays) {
    if (is_first) array.screen.reset();
    if (screens_) array.screen.start_block();
    // One block's barrier says nothing of the cluster's others.
    array.always_recorded = block.grid->cluster_blocks > 1 || !shortcuts_;
    array.use = array.always_recorded ? 0 : SharedShadow::kUntouched;
    array.has_lines = array.guessed = false;
    array.deferred.clear();
    array.bulk.clear();
    array.staged.clear();
  }
  if (block.grid->program->has_products) registers_.start_block(block);
}

void RaceDetector::on_fence(const Actor& actor) {
  if (actor.site->kind == Site::Kind::kProxyFence) return order_.fence_proxy(actor, 0);
  if (actor.site->kind == Site::Kind::kProductFence) return registers_.fence(actor);
  order_.fence(actor);
}

void RaceDetector::on_block_end(const machine::Block& block) {
  for (SharedShadow& array : blocks_[block.slot]->arrays) end_phase(array);
  order_.end_block(block);
}

void RaceDetector::on_barrier(const machine::Block& block, const machine::Barrier& barrier,
                              bool whole) {
  if (!whole) return;
  u32 spaces = ~0U;
  for (const machine::Barrier::Arrival& arrival : barrier.arrivals) spaces &= arrival.spaces;
  order_.whole_barrier(block, spaces);
  if ((spaces & machine::Barrier::kLocalMemory) == 0) return;
  for (SharedShadow& array : blocks_[block.slot]->arrays) {
    end_phase(array);
    if (!array.staged.is_used()) continue;
    // All threads of the block now know the same.
    const WarpView view = order_.view(*barrier.arrivals[0].warp, true);
    array.staged.end_phase([&](Record copy, LaneMask lanes) {
      return order_.ended_before(layout_.epoch(copy, lanes), rules_.site_of(copy), &block, view,
                                 isa::first_lane(barrier.arrivals[0].lanes));
    });
  }
}

void RaceDetector::end_phase(SharedShadow& array) {
  if (array.staged.is_used()) return array.deferred.clear();
  if (!array.deferred.empty() && phases_[array.first_site] == PhaseHistory::kUnknown) {
    phases_[array.first_site] =
        predictor_->may_guess_at(array.first_site) ? PhaseHistory::kHarmless : PhaseHistory::kMixed;
  }
  if (!array.always_recorded) array.use = SharedShadow::kUntouched;
  array.guessed = false;
  array.deferred.clear();
}

Record RaceDetector::record_of(const Actor& actor) const {
  const machine::Warp& warp = *actor.warp;
  const u64 flags = (actor.site->kind != Site::Kind::kLoad ? Record::kWrote : 0) |
                    (actor.site->strong() ? Record::kStrong : 0) |
                    (actor.site->async != Async::kNone ? Record::kAsync : 0);
  return layout_.pack(warp.block->id, warp.index, actor.site_id, order_.clock_of(*warp.block),
                      flags);
}

void RaceDetector::on_access(const Access& access) {
  if (idle_ != nullptr) [[unlikely]]
    return take_used_lanes(access);
  take(access);
}

void RaceDetector::take_used_lanes(const Access& access) {
  const LaneMask used =
      access.lanes & ~idle_->lanes(*access.site, access.warp->block->id, access.warp->index);
  if (used == 0) return;
  Access part = access;
  part.narrow_to(used);
  take(part);
}

void RaceDetector::take(const Access& access) {
  const Site& site = *access.site;
  if (access.owner != nullptr) {
    if (waived_ != 0 && is_waived(*access.allocation) && !site.strong()) [[unlikely]]
      return;
    SharedShadow& array = blocks_[access.owner->slot]->arrays[access.allocation->id];
    if (array.staged.is_used()) return take_staged(array, access);
    if (defer(array, access)) return;
    return screens_ ? screen(array, access) : record_shared(array, access);
  }
  if (site.strong() && !is_in_rounds_ && access.is_scattered()) {
    for (const Lookahead stage : {Lookahead::kFar, Lookahead::kNear})
      before_serving(access, access.lanes, stage);
  }
  const Predictor::Advice advice = predictor_->advise(access);
  if (advice == Predictor::Advice::kMispredicted)
    return stop_run(machine::Interruption::kMispredicted);
  if (advice == Predictor::Advice::kRecord) {
    if (!is_exchange_) order_.set_has_accesses(*access.warp->block, true);
    if (mail_ != nullptr && !is_exchange_) return post(access);
    record(global_target(access, order_.view(*access.warp, false)), access, record_of(access));
  } else if (site.kind == Site::Kind::kAtomic) {
    synchronize(access);
  }
}

// For an access that is not recorded.
void RaceDetector::synchronize(const Access& access) {
  if (!access.site->may_synchronize() || !order_.may_synchronize(access)) return;
  const bool reads = access.site->reads_strongly();
  access.for_each_lane_in_order([&](u32 lane) {
    if (reads) order_.read_strongly(access, lane);
    if (isa::has_lane(access.writes, lane)) order_.write_strongly(access, lane);
  });
}

void RaceDetector::screen(SharedShadow& array, const Access& access) {
  const u64 bytes = access.allocation->size;
  bool passes = true;
  for (const Pattern& listed : array.deferred) {
    const WarpView view = order_.view(access.owner->warps[listed.record.warp()], true);
    passes &= array.screen.passes(listed, rules_.site_of(listed.record), bytes, view,
                                  layout_.clock(listed.record) < view.synced);
  }
  array.deferred.clear();
  array.use = 0;
  passes &= array.screen.passes({access, Record(0)}, *access.site, bytes,
                                order_.view(*access.warp, true));
  if (passes) return synchronize(access);
  predictor_->failed_screen();
  stop_run(machine::Interruption::kMispredicted);
}

void RaceDetector::on_bulk_access(const machine::BulkAccess& access) {
  SharedShadow& array = blocks_[access.owner->slot]->arrays[access.allocation->id];
  if (array.use != 0 && array.use != SharedShadow::kUntouched) note_mixed_phase(array);
  const Target target = start_recording(array, *access.allocation, *access.owner);
  array.always_recorded = true;
  array.staged.clear();
  if (access.warps > 1) order_.start_product(access);
  bulk_.record(array.bulk, array.lines, target.arena, access,
               record_of(access).in_lane(isa::first_lane(access.lanes)));
}

bool RaceDetector::allows_tlb_entry(const Access& access, memory::Range& range) {
  if (idle_ != nullptr) return false;
  if (access.owner == nullptr) return predictor_->skips_loads(access, range);
  return blocks_[access.owner->slot]->arrays[access.allocation->id].guessed ||
         is_waived(*access.allocation);
}

void RaceDetector::note_mixed_phase(const SharedShadow& array) {
  if (array.guessed) {
    predictor_->guessed_wrong_at(array.first_site);
    stop_run(machine::Interruption::kMispredicted);
  }
  phases_[array.first_site] = PhaseHistory::kMixed;
}

// False if the access must be recorded now.
bool RaceDetector::defer(SharedShadow& array, const Access& access) {
  if (array.use == 0) return false;
  const Site& site = *access.site;
  const bool may_wait =
      site.is_plain_load() || (site.kind == Site::Kind::kAtomic && !site.facts->result_used &&
                               site.async == Async::kNone && !order_.may_synchronize(access));
  const u32 use = may_wait ? harmless_use(access, isa::Scope::kBlock) : 0;
  if (array.use == SharedShadow::kUntouched) {
    if (use == 0) return false;
    array.use = use;
    array.first_site = access.site_id;
    array.guessed = phases_[access.site_id] == PhaseHistory::kHarmless;
  } else if (array.use != use) {
    note_mixed_phase(array);
    return false;
  }
  if (array.guessed) return true;
  if (array.deferred.size() < kMaxDeferred) {
    array.deferred.emplace_back(access, record_of(access));
    return true;
  }
  array.guessed = phases_[array.first_site] != PhaseHistory::kMixed &&
                  predictor_->may_guess_at(array.first_site);
  return array.guessed;
}

// Puts what has only been listed into the array's lines.
inline RaceDetector::Target RaceDetector::start_recording(SharedShadow& array,
                                                          const memory::Allocation& memory,
                                                          const machine::Block& owner,
                                                          bool keeps_list) {
  if (!std::exchange(array.has_lines, true)) {
    array.lines.assign(memory.size / kLineBytes + 1, Line{});
  }
  Target target{array.lines.data(), 0, blocks_[owner.slot]->arena, {}, nullptr};
  if (keeps_list) return target;
  for (const Pattern& pattern : array.deferred) {
    target.view = order_.view(owner.warps[pattern.record.warp()], true);
    if (!pattern.record.strong()) {
      lines_.record_plain(target, pattern);
      continue;
    }
    for (const u32 lane : lanes_of(pattern.lanes)) {
      lines_.record_lane(target, pattern.offsets, pattern.size, lane, pattern.record.in_lane(lane));
    }
  }
  array.deferred.clear();
  array.use = 0;
  return target;
}

void RaceDetector::take_staged(SharedShadow& array, const Access& access) {
  const Site& site = *access.site;
  if (site.is_plain_load()) {
    if (array.deferred.size() == kMaxDeferred || !array.staged.add_read(access))
      return record_shared(array, access, true);
    array.deferred.emplace_back(access, record_of(access));
    return;
  }
  if ((site.async != Async::kNone && site.async != Async::kGroup) || array.staged.is_overfull()) {
    array.staged.clear();
    return record_shared(array, access);
  }
  record_shared(array, access, !array.staged.add_write(access, record_of(access)));
}

void RaceDetector::record_shared(SharedShadow& array, const Access& access, bool keeps_list) {
  Target target = start_recording(array, *access.allocation, *access.owner, keeps_list);
  // A barrier doesn't end a copy.
  if (access.site->async != Async::kNone && !std::exchange(array.always_recorded, true) &&
      access.site->async == Async::kGroup) {
    array.staged.begin(access.allocation->size);
    array.staged.add_write(access, record_of(access));
  }
  target.view = order_.view(*access.warp, true);
  target.access = &access;
  const Record first = record_of(access);
  if (!array.bulk.empty()) bulk_.check(array.bulk, access, target.view, first);
  record(target, access, first);
}

void RaceDetector::record(const Target& target, const Access& access, Record first) {
  const Site& site = *access.site;
  const bool fills_tile = site.async == Async::kGroup && access.owner != nullptr && first.wrote();
  if (!first.strong() && (!first.async() || fills_tile))
    return lines_.record_plain(target, {access, first});
  if (site.kind == Site::Kind::kArrive || site.kind == Site::Kind::kWait) {
    // An mbarrier's operations race only with its initialisation, and with other plain writes.
    const u32 lane = isa::last_lane(access.lanes);
    return lines_.record_lane(target, access.offsets, access.size, lane,
                              first.as_read().in_lane(lane), false);
  }
  if (access.issuer != Access::kOwnLanes && !first.strong())
    return lines_.record_bulk(target, {access, first}, access.issuer);
  const bool synchronizes = site.may_synchronize() && order_.may_synchronize(access);
  if (!synchronizes && site.kind == Site::Kind::kAtomic && !first.async())
    return lines_.record_atomics(target, first);
  access.for_each_lane_in_order([&](u32 lane) {
    const bool writes = isa::has_lane(access.writes, lane);
    if (synchronizes && site.reads_strongly()) order_.read_strongly(access, lane);
    // The clock moves on with each lane's release.
    Record own = synchronizes ? record_of(access) : first;
    own = own.in_lane(access.issuer == Access::kOwnLanes ? lane : access.issuer);
    lines_.record_lane(target, access.offsets, access.size, lane, writes ? own : own.as_read());
    if (synchronizes && writes) order_.write_strongly(access, lane);
  });
}

}  // namespace gridlock::check
