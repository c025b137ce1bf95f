#include "check/streams/footprint_recorder.h"

#include <algorithm>
#include <map>
#include <tuple>

namespace gridlock::check {
namespace {

using isa::Site;

bool is_strong_between_launches(const Site& site) {
  return site.strong() && site.scope >= isa::Scope::kGpu;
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

void sort_and_merge(std::vector<memory::Range>& ranges, u64 size) {
  std::ranges::sort(ranges, {}, &memory::Range::begin);
  std::size_t count = 0;
  for (memory::Range range : ranges) {
    range.end = std::min(range.end, size);
    if (count > 0 && range.begin <= ranges[count - 1].end) {
      ranges[count - 1].end = std::max(ranges[count - 1].end, range.end);
    } else {
      ranges[count++] = range;
    }
  }
  ranges.resize(count);
}

}  // namespace

void FootprintRecorder::clear() {
  sources_.clear();
  by_site_.clear();
  awaited_.clear();
  pages_.clear();
  arena_.clear();
}

u32 FootprintRecorder::source_of(const machine::Access& access, bool early) {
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

bool FootprintRecorder::has_awaited(const machine::Warp& warp) const {
  const u32* const warps = awaited_.find(warp.block->id);
  return warps != nullptr && (*warps >> warp.index & 1) != 0;
}

void FootprintRecorder::on_dependency_wait(const machine::Actor& actor) {
  awaited_[actor.warp->block->id] |= 1U << actor.warp->index;
}

// One thread may wait for the whole block, which then meets it at a barrier.
void FootprintRecorder::on_barrier(const machine::Block& block, const machine::Barrier& barrier,
                                   bool /*whole*/) {
  if (std::ranges::any_of(barrier.arrivals, [&](auto& at) { return has_awaited(*at.warp); })) {
    awaited_[block.id] = ~0U;
  }
}

void FootprintRecorder::on_access(const machine::Access& access) {
  if (access.owner != nullptr) return;
  const bool early = !has_awaited(*access.warp);
  const u64 source = source_of(access, early);
  access.for_each_range([&](u64 offset, u64 length) {
    while (length > 0) {
      u64*& page = pages_[source << 32 | offset / kPageBytes];
      if (page == nullptr) page = arena_.take_zeroed<u64>(kPageBytes / 64);
      const u64 count = std::min(length, 64 - offset % 64);
      page[offset % kPageBytes / 64] |= ~u64{0} >> (64 - count) << offset % 64;
      offset += count;
      length -= count;
    }
  });
}

std::vector<memory::Footprint> FootprintRecorder::collect(
    std::span<const FootprintRecorder* const> recorders, const machine::Run& run) {
  // The key is the same however the blocks were shared out, and so is the order.
  using Key = std::tuple<std::size_t, u32, std::string, u32, bool, bool, bool>;
  std::map<Key, memory::Touch> touches;
  for (const FootprintRecorder* const recorder : recorders) {
    std::vector<memory::Touch*> touch_of;
    for (const Source& source : recorder->sources_) {
      const Site& site = run.site(source.site);
      const memory::Touch touch{source.allocation, site.kind != Site::Kind::kLoad,
                                is_strong_between_launches(site), source.early, locate(site)};
      const Key key{&run.grid_of_site(source.site) - run.grids().data(),
                    source.allocation->id,
                    touch.location.file,
                    touch.location.line,
                    touch.writes,
                    touch.strong,
                    touch.early};
      memory::Touch& kept = touches.try_emplace(key, touch).first->second;
      if (touch.location.column < kept.location.column) kept.location = touch.location;
      touch_of.push_back(&kept);
    }
    for (const auto& [key, page] : recorder->pages_) {
      append_ranges(touch_of[key >> 32]->ranges, page, static_cast<u32>(key) * kPageBytes,
                    kPageBytes);
    }
  }
  std::vector<memory::Footprint> footprints(run.grids().size());
  for (auto& [key, touch] : touches) {
    sort_and_merge(touch.ranges, touch.allocation->size);
    footprints[std::get<0>(key)].push_back(std::move(touch));
  }
  return footprints;
}

}  // namespace gridlock::check
