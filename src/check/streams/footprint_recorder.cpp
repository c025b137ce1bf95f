#include "check/streams/footprint_recorder.h"
#include "check/streams/overlap.h"

#include <algorithm>
#include <map>
#include <tuple>

namespace gridlock::check {
namespace {

using isa::Site;

// For each source, over all blocks.
constexpr u32 kMostSamples = 1 << 16;
// Beyond this, bits for the bytes are smaller than a list, and quicker to put in order.
constexpr std::size_t kMostScattered = 512;

// A relaxed atomic that only draws a ticket is no signal.
memory::Touch touch_at(const Site& site, const isa::Program& program) {
  const bool strong = is_strong_between_launches(site);
  const bool uses_value = strong && site.may_wait();
  const bool polls = strong && site.reads_strongly() && site.facts->polled;
  return {.writes = site.kind != Site::Kind::kLoad,
          .strong = strong,
          .location = locate(site),
          .system_wide = strong && site.scope == isa::Scope::kSystem,
          .uses_value = uses_value,
          .observes = polls || (uses_value && (site.kind == Site::Kind::kLoad || program.acquires)),
          .polls = polls};
}

void sort_unique(std::vector<memory::Address>& flags) {
  std::ranges::sort(flags);
  flags.erase(std::unique(flags.begin(), flags.end()), flags.end());
}

void append_ranges(std::vector<memory::Range>& ranges, const u64* words, u64 first, u64 bytes) {
  for (u64 at = 0; at < bytes; at += 64) {
    for (u64 bits = words[at / 64]; bits != 0;) {
      const u32 begin = std::countr_zero(bits), end = begin + std::countr_one(bits >> begin);
      if (ranges.empty() || ranges.back().end != first + at + begin) {
        ranges.push_back({first + at + begin, 0});
      }
      ranges.back().end = first + at + end;
      bits = end == 64 ? 0 : bits >> end << end;
    }
  }
}

}  // namespace

// Most launches are never asked, so the samples are put in order only for the first question.
class FootprintRecorder::SampledOrder final : public memory::FlagOrder {
 public:
  void add(std::shared_ptr<LaunchClocks> clocks, std::shared_ptr<std::vector<Sampled>> samples) {
    parts_.push_back({std::move(clocks), std::move(samples)});
  }

  std::span<const Sample> samples() override {
    if (!samples_.empty()) return samples_;
    for (const auto& [clocks, samples] : parts_) {
      for (const Sampled& sampled : *samples) {
        samples_.push_back({sampled.bytes, static_cast<u32>(moments_.size())});
        moments_.emplace_back(clocks.get(), &sampled.moment);
      }
    }
    std::ranges::stable_sort(samples_, {}, [](const Sample& one) { return one.bytes.begin; });
    return samples_;
  }
  bool is_released(const Sample& sample, memory::Address flag) override {
    const auto [clocks, moment] = moments_[sample.id];
    return clocks->is_released(*moment, flag);
  }
  bool is_released_to_system(const Sample& sample, memory::Address flag,
                             memory::HostTime until) override {
    const auto [clocks, moment] = moments_[sample.id];
    return clocks->is_released_to_system(*moment, flag, until);
  }
  bool has_acquired(const Sample& sample, memory::Address flag, memory::HostTime since) override {
    const auto [clocks, moment] = moments_[sample.id];
    return clocks->has_acquired(*moment, flag, since);
  }

 private:
  std::vector<std::pair<std::shared_ptr<LaunchClocks>, std::shared_ptr<std::vector<Sampled>>>>
      parts_;
  std::vector<Sample> samples_;
  std::vector<std::pair<LaunchClocks*, const LaunchClocks::Moment*>> moments_;  // by a sample's id
};

void FootprintRecorder::begin(const machine::Run& run, const memory::HostClock* host) {
  sources_.clear();
  by_site_.clear();
  scattered_.clear();
  pages_.clear();
  arena_.clear();
  grids_ = run.grids();
  writers_.clear();
  observed_.assign(grids_.size(), {});
  clocks_ = keeps_clocks(run) ? std::make_shared<LaunchClocks>(run, host) : nullptr;
  const bool uses_flags = clocks_ && LaunchClocks::may_use_flags(run);
  const u32 blocks = std::max(run.blocks(), 1U);
  samples_of_block_ = uses_flags ? std::max(kMostSamples / blocks, 1U) : 0;
  sampled_block_stride_ = (blocks - 1) / kMostSamples + 1;
}

void FootprintRecorder::on_block_start(const machine::Block& block) {
  if (!clocks_) return;
  clocks_->start_block(block);
  if (sample_counts_.size() <= block.slot) sample_counts_.resize(block.slot + 1);
  sample_counts_[block.slot].clear();
}

void FootprintRecorder::on_block_end(const machine::Block& block) {
  if (clocks_) clocks_->end_block(block);
}

void FootprintRecorder::on_fence(const Actor& actor) {
  if (clocks_) clocks_->fence(actor);
}

void FootprintRecorder::on_warp_sync(const Actor& actor) {
  if (!clocks_) return;
  clocks_->order().sync_warp(actor);
  clocks_->meet(*actor.warp->block);
}

void FootprintRecorder::on_barrier(const machine::Block& block, const machine::Barrier& barrier,
                                   bool whole) {
  if (!clocks_ || !whole) return;
  u32 spaces = ~0U;
  for (const machine::Barrier::Arrival& arrival : barrier.arrivals) spaces &= arrival.spaces;
  clocks_->order().whole_barrier(block, spaces);
  clocks_->meet(block);
}

void FootprintRecorder::on_arrive(const Actor& actor, const machine::BarrierId& barrier) {
  if (clocks_) clocks_->order().arrive(actor, barrier);
}

void FootprintRecorder::on_phase_end(const machine::BarrierId& barrier, bool forgets) {
  if (clocks_) clocks_->order().end_phase(barrier, forgets);
}

void FootprintRecorder::on_wait(const Actor& actor, const machine::BarrierId& barrier) {
  if (!clocks_) return;
  clocks_->order().wait(actor, barrier);
  clocks_->meet(*actor.warp->block);
}

u32 FootprintRecorder::source_of(const Access& access, bool early) {
  u32& index = by_site_[u64{access.allocation->id} << 32 | access.site_id << 1 | (early ? 1 : 0)];
  if (index != 0) return index - 1;
  const machine::Grid& grid = *access.warp->block->grid;
  const auto is_twin = [&](const Source& source) {
    const u32 site = source.site - grid.first_site;
    if (source.allocation != access.allocation || source.early != early ||
        site >= grid.program->sites.size()) {
      return false;
    }
    const Site &one = grid.program->sites[site], &other = *access.site;
    return one.kind == other.kind && one.order == other.order && one.scope == other.scope &&
           one.may_wait() == other.may_wait() && one.facts->polled == other.facts->polled &&
           one.module == other.module && one.instruction->location == other.instruction->location;
  };
  // Twins come close together, and a kernel may touch thousands of small allocations.
  const auto first = sources_.end() - std::min<std::size_t>(sources_.size(), 64);
  auto twin = std::find_if(first, sources_.end(), is_twin);
  if (twin == sources_.end())
    twin = sources_.insert(twin, {access.allocation, access.site_id, early});
  index = twin - sources_.begin() + 1;
  return index - 1;
}

void FootprintRecorder::on_access(const Access& access) {
  if (access.owner == nullptr) {
    record(access, true);
    if (clocks_) record(access, false);
    if (grids_.size() > 1 && access.site->strong()) note_observed(access);
  }
  if (clocks_ && access.site->may_synchronize()) clocks_->access_strongly(access);
}

void FootprintRecorder::note_observed(const Access& access) {
  const std::size_t launch = access.warp->block->grid - grids_.data();
  const bool observes =
      access.site->reads_strongly() && (access.site->facts->polled || access.site->may_wait());
  for (const u32 lane : isa::lanes_of(access.lanes)) {
    for (u32 at = 0; at < access.size; at += 4) {
      memory::LaunchSet& writers =
          writers_[(access.allocation->address + access.offset(lane) + at) / 4];
      if (observes) observed_[launch] |= writers;
      if (isa::has_lane(access.writes, lane)) writers.set(memory::bit_of(launch));
    }
  }
}

// Those lanes of the access that are early, or the others.
void FootprintRecorder::record(const Access& access, bool early) {
  const bool has_issuer = access.issuer != Access::kOwnLanes;
  Actor threads = access;
  if (has_issuer) threads.lanes = isa::lane_bit(access.issuer);
  LaneMask lanes = clocks_ ? clocks_->early_lanes(threads) : threads.lanes;
  if (!early) lanes ^= threads.lanes;
  if (lanes == 0) return;
  if (has_issuer) lanes = access.lanes;

  const u32 source = source_of(access, early);
  if (access.is_scattered() && scattered_.size() < kMostScattered) {
    scattered_.push_back({source, access.size, lanes, access.base, access.offsets});
  } else if (lanes == access.lanes) {
    access.for_each_range([&](u64 offset, u64 length) { mark(source, offset, length); });
  } else {
    for (const u32 lane : isa::lanes_of(lanes)) mark(source, access.offset(lane), access.size);
  }
  if (samples_of_block_ != 0) sample(access, lanes, source);
}

void FootprintRecorder::mark(u64 source, u64 offset, u64 length) {
  while (length > 0) {
    u64*& page = pages_[source << 32 | offset / kPageBytes];
    if (page == nullptr) page = arena_.take_zeroed<u64>(kPageBytes / 64);
    const u64 count = std::min(length, 64 - offset % 64);
    page[offset % kPageBytes / 64] |= ~u64{0} >> (64 - count) << offset % 64;
    offset += count;
    length -= count;
  }
}

// Each block has its own share, so that the samples don't depend on which thread ran it.
void FootprintRecorder::sample(const Access& access, LaneMask lanes, u32 source) {
  const machine::Block& block = *access.warp->block;
  if (block.id % sampled_block_stride_ != 0) return;
  u32& count = sample_counts_[block.slot][u64{access.allocation->id} << 32 | access.site_id];
  auto& samples = sources_[source].samples;
  if (!samples) samples = std::make_shared<std::vector<Sampled>>();
  const u64 size = std::min<u64>(access.size, memory::FlagOrder::kLongestSample);
  for (const u32 lane : isa::lanes_of(lanes)) {
    if (count == samples_of_block_) return;
    ++count;
    const u32 thread = access.issuer == Access::kOwnLanes ? lane : access.issuer;
    samples->push_back(
        {{access.offset(lane), access.offset(lane) + size}, clocks_->moment(access, thread)});
  }
}

void FootprintRecorder::add_flags(memory::Footprint& footprint) const {
  for (const auto& [address, flag] : clocks_->flags()) {
    if (flag.released != 0) footprint.released_flags.push_back(address);
    if (flag.released_to_system != 0) footprint.flags_released_to_system.push_back(address);
    if (flag.from_outside != 0) footprint.acquirable_flags.push_back(address);
  }
}

std::vector<memory::Footprint> FootprintRecorder::collect(
    std::span<const FootprintRecorder* const> recorders, const machine::Run& run) {
  memory::Footprint flags;
  for (const FootprintRecorder* const recorder : recorders) {
    if (recorder->clocks_) recorder->add_flags(flags);
  }
  sort_unique(flags.released_flags);
  sort_unique(flags.flags_released_to_system);
  sort_unique(flags.acquirable_flags);
  const bool has_flags = !flags.released_flags.empty() || !flags.acquirable_flags.empty();

  // The key is the same however the blocks were shared out, and so is the order.
  using Key = std::tuple<std::size_t, u32, std::string, u32, std::array<bool, 7>>;
  std::map<Key, memory::Touch> touches;
  std::vector<std::pair<const Scattered*, memory::Touch*>> scattered;
  for (const FootprintRecorder* const recorder : recorders) {
    std::vector<memory::Touch*> touch_of;
    for (const Source& source : recorder->sources_) {
      const machine::Grid& grid = run.grid_of_site(source.site);
      memory::Touch touch = touch_at(run.site(source.site), *grid.program);
      touch.allocation = source.allocation;
      touch.early = source.early;
      const Key key{static_cast<std::size_t>(&grid - run.grids().data()),
                    source.allocation->id,
                    touch.location.file,
                    touch.location.line,
                    {touch.writes, touch.strong, touch.early, touch.system_wide, touch.uses_value,
                     touch.observes, touch.polls}};
      memory::Touch& kept = touches.try_emplace(key, touch).first->second;
      if (touch.location.column < kept.location.column) kept.location = touch.location;
      touch_of.push_back(&kept);
      if (!has_flags) continue;
      if (!kept.order) kept.order = std::make_shared<SampledOrder>();
      if (source.samples)
        static_cast<SampledOrder&>(*kept.order).add(recorder->clocks_, source.samples);
    }
    for (const Scattered& access : recorder->scattered_)
      scattered.emplace_back(&access, touch_of[access.source]);
    for (const auto& [key, page] : recorder->pages_) {
      append_ranges(touch_of[key >> 32]->ranges, page, static_cast<u32>(key) * kPageBytes,
                    kPageBytes);
    }
  }
  // The ranges of a column then rise, and need no sorting of their own.
  std::ranges::sort(scattered, {}, [](const auto& one) { return one.first->first(); });
  for (const auto& [access, touch] : scattered) {
    for (const u32 lane : isa::lanes_of(access->lanes)) {
      const u64 offset = access->base + access->offsets[lane];
      touch->ranges.push_back({offset, offset + access->size});
    }
  }
  std::vector<memory::Footprint> footprints(run.grids().size(), flags);
  for (auto& [key, touch] : touches) {
    sort_and_merge(touch.ranges, touch.allocation->size);
    footprints[std::get<0>(key)].push_back(std::move(touch));
  }
  // Children run later, and their accesses then count as their root's.
  const bool has_children = std::ranges::any_of(
      run.grids(), [](const machine::Grid& grid) { return grid.program->uses_device_runtime; });
  for (std::size_t i = 0; i < footprints.size(); ++i) {
    footprints[i].observed_beside =
        has_children ? ~memory::LaunchSet() : recorders[0]->observed_[i];
    footprints[i].triggers_before_wait = std::ranges::none_of(recorders, [&](const auto* recorder) {
      return recorder->clocks_ && recorder->clocks_->holds_next_back(i);
    });
  }
  return footprints;
}

}  // namespace gridlock::check
