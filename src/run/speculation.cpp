#include "run/speculation.h"

#include <algorithm>
#include <atomic>

namespace gridlock::run {
namespace {

using Advice = check::Predictor::Advice;

// After this many wrong guesses in one launch, everything is recorded.
constexpr std::size_t kMaxMispredictions = 3;

}  // namespace

void Speculation::begin_launch(const memory::AddressSpace& memory,
                               std::span<const machine::Launch> launches) {
  scope_of_all_ = scope_of_all(launches);
  mixed_ranges_.clear();
  shared_was_mixed_ = false;
  states_.resize(memory.allocation_count());
  cuts_.clear();
  for (const machine::Launch& launch : launches) {
    for (std::size_t at = 0; at + sizeof(memory::Address) <= launch.arguments.size();
         at += sizeof(memory::Address)) {
      memory::Address address = 0;
      std::memcpy(&address, &launch.arguments[at], sizeof address);
      const memory::Allocation* const pool = memory.find(address);
      if (pool != nullptr && pool->origin != 0) cuts_.push_back({pool->parent->id, pool->origin});
      if (pool != nullptr && address != pool->address)
        cuts_.push_back({pool->id, address - pool->address});
    }
  }
  const auto place = [](const Cut& cut) { return std::pair(cut.allocation, cut.offset); };
  std::ranges::sort(cuts_, {}, place);
  cuts_.erase(std::ranges::unique(cuts_, {}, place).begin(), cuts_.end());
}

void Speculation::begin_attempt(bool guesses, Sites* mixed_sites) {
  guesses_ = guesses;
  mixed_sites_ = mixed_sites;
  ++attempt_;
}

std::span<Speculation::Cut> Speculation::cuts_in(u32 allocation) {
  if (cuts_.empty()) return {};
  return std::ranges::equal_range(cuts_, allocation, {}, &Cut::allocation);
}

Advice Speculation::advise(const machine::Access& access) {
  const u32 id = access.allocation->id;
  if (!guesses_ || id >= states_.size()) return Advice::kRecord;
  const std::span<Cut> cuts = cuts_in(id);
  if (cuts.empty()) return advise(states_[id], 0, access);
  // Every range from the lowest lane's to the highest's counts as touched.
  const auto [lowest, highest] = machine::extent_of(access.offsets);
  auto next = std::ranges::upper_bound(cuts, access.base + lowest, {}, &Cut::offset);
  Advice advice = next == cuts.begin() ? advise(states_[id], 0, access)
                                       : advise(next[-1].state, next[-1].offset, access);
  for (; next != cuts.end() && next->offset < access.base + highest + access.size; ++next) {
    advice = std::max(advice, advise(next->state, next->offset, access));
  }
  return advice;
}

bool Speculation::skips_loads(const machine::Access& access, memory::Range& range) {
  if (advise(access) != Advice::kSkip) return false;
  const std::span<Cut> cuts = cuts_in(access.allocation->id);
  const auto next = std::ranges::upper_bound(cuts, access.offset(isa::first_lane(access.lanes)), {},
                                             &Cut::offset);
  if (next != cuts.begin()) range.begin = std::max(range.begin, next[-1].offset);
  if (next != cuts.end()) range.end = std::min(range.end, next->offset);
  return true;
}

Advice Speculation::advise(u64& state, u64 start, const machine::Access& access) {
  const u64 seen = std::atomic_ref(state).load(std::memory_order_acquire);
  if (seen >> kAttemptShift == attempt_) {
    const u32 use = seen & kUseMask;
    if (use == 0) return Advice::kRecord;
    if (use == check::harmless_use(access, scope_of_all_)) return Advice::kSkip;
  }
  return decide(state, start, access);
}

Advice Speculation::decide(u64& state, u64 start, const machine::Access& access) {
  const std::lock_guard lock(mutex_);
  const std::pair range(access.allocation->id, start);
  const std::atomic_ref slot(state);
  u64 seen = slot.load(std::memory_order_relaxed);
  const u32 use = check::harmless_use(access, scope_of_all_);
  if (seen >> kAttemptShift != attempt_) {
    const bool is_recorded = is_mixed(access.site_id) || mixed_ranges_.contains(range) ||
                             mixed_ranges_.size() >= kMaxMispredictions;
    seen = u64{attempt_} << kAttemptShift | static_cast<u32>(access.site_id << kSiteShift) |
           (is_recorded ? 0 : use);
    slot.store(seen, std::memory_order_release);
  }
  if ((seen & kUseMask) == 0) return Advice::kRecord;
  if ((seen & kUseMask) == use) return Advice::kSkip;
  mixed_ranges_.insert(range);
  mark_mixed(static_cast<u32>(seen) >> kSiteShift);
  return Advice::kMispredicted;
}

bool Speculation::may_guess_at(u32 site) {
  const std::lock_guard lock(mutex_);
  return guesses_ && !shared_was_mixed_ && !is_mixed(site);
}

void Speculation::guessed_wrong_at(u32 site) {
  const std::lock_guard lock(mutex_);
  shared_was_mixed_ = true;
  mark_mixed(site);
}

bool Speculation::is_mixed(u32 site) const {
  return mixed_sites_ != nullptr && site < mixed_sites_->size() && (*mixed_sites_)[site];
}

void Speculation::mark_mixed(u32 site) {
  if (mixed_sites_ == nullptr) return;
  if (mixed_sites_->size() <= site) mixed_sites_->resize(site + 1);
  (*mixed_sites_)[site] = true;
}

}  // namespace gridlock::run
