#include "run/speculation.h"

#include <algorithm>
#include <atomic>

namespace gridlock::run {
namespace {

using Guess = Speculation::Guess;

// After this many wrong guesses in one launch, everything is recorded.
constexpr std::size_t kMaxMispredictions = 3;

// A use beside those of check::harmless_use().
constexpr u32 kSingleWrites = 2;

// What is stored before a release is probably what the blocks tell each other. It may be read only
// at the end, when starting again costs most.
u32 first_site_of_outputs(std::span<const machine::Launch> launches) {
  const isa::Program& program = *launches[0].kernel->program;
  if (launches.size() > 1 || !program.acquires) return 0;
  const auto last = std::find_if(program.sites.rbegin(), program.sites.rend(),
                                 [](const isa::Site& site) { return site.releases(); });
  return program.sites.rend() - last;
}

Guess guess_for(u32 use) { return use == kSingleWrites ? Guess::kWrittenOnce : Guess::kHarmless; }

}  // namespace

inline u32 Speculation::use_of(const machine::Access& access) const {
  const isa::Site& site = *access.site;
  if (site.kind != isa::Site::Kind::kStore) return check::harmless_use(access, scope_of_all_);
  const bool is_plain = !site.strong() && site.async == isa::Async::kNone;
  const bool may_be_output = access.site_id >= first_site_of_outputs_;
  return guesses_single_writes_ && is_plain && may_be_output ? kSingleWrites : 0;
}

void Speculation::begin_launch(const memory::AddressSpace& memory,
                               std::span<const machine::Launch> launches, History& history) {
  history_ = &history;
  first_site_of_outputs_ = first_site_of_outputs(launches);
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

void Speculation::begin_attempt(bool guesses, bool is_amended) {
  guesses_ = guesses;
  screens_ = guesses && !history_->fails_screen;
  ignores_readers_ = guesses && !history_->needs_readers;
  guesses_single_writes_ = !history_->rewrites;
  mixed_sites_ = is_amended ? nullptr : &history_->mixed_sites;
  ++attempt_;
}

std::span<Speculation::Cut> Speculation::cuts_in(u32 allocation) {
  if (cuts_.empty()) return {};
  return std::ranges::equal_range(cuts_, allocation, {}, &Cut::allocation);
}

Guess Speculation::guess(const machine::Access& access) {
  const u32 id = access.allocation->id;
  if (!guesses_ || id >= states_.size()) return Guess::kNone;
  const std::span<Cut> cuts = cuts_in(id);
  if (cuts.empty()) return guess(states_[id], 0, access);
  // Every range from the lowest lane's to the highest's counts as touched.
  const auto [lowest, highest] = machine::extent_of(access.offsets);
  auto next = std::ranges::upper_bound(cuts, access.base + lowest, {}, &Cut::offset);
  Guess all = next == cuts.begin() ? guess(states_[id], 0, access)
                                   : guess(next[-1].state, next[-1].offset, access);
  for (; next != cuts.end() && next->offset < access.base + highest + access.size; ++next) {
    const Guess own = guess(next->state, next->offset, access);
    if (std::min(all, own) == Guess::kWrittenOnce && all != own) {
      found_rewrite();
      return Guess::kWrong;
    }
    all = std::max(all, own);
  }
  return all;
}

bool Speculation::skips_loads(const machine::Access& access, memory::Range& range) {
  if (guess(access) != Guess::kHarmless) return false;
  const std::span<Cut> cuts = cuts_in(access.allocation->id);
  const auto next = std::ranges::upper_bound(cuts, access.offset(isa::first_lane(access.lanes)), {},
                                             &Cut::offset);
  if (next != cuts.begin()) range.begin = std::max(range.begin, next[-1].offset);
  if (next != cuts.end()) range.end = std::min(range.end, next->offset);
  return true;
}

Guess Speculation::guess(u64& state, u64 start, const machine::Access& access) {
  const u64 seen = std::atomic_ref(state).load(std::memory_order_acquire);
  if (seen >> kAttemptShift == attempt_) {
    const u32 use = seen & kUseMask;
    if (use == 0) return Guess::kNone;
    if (use == use_of(access)) return guess_for(use);
  }
  return decide(state, start, access);
}

Guess Speculation::decide(u64& state, u64 start, const machine::Access& access) {
  const std::lock_guard lock(mutex_);
  const std::pair range(access.allocation->id, start);
  const std::atomic_ref slot(state);
  u64 seen = slot.load(std::memory_order_relaxed);
  const u32 use = use_of(access);
  if (seen >> kAttemptShift != attempt_) {
    const bool is_recorded = is_mixed(access.site_id) || mixed_ranges_.contains(range) ||
                             mixed_ranges_.size() >= kMaxMispredictions;
    seen = u64{attempt_} << kAttemptShift | static_cast<u32>(access.site_id << kSiteShift) |
           (is_recorded ? 0 : use);
    slot.store(seen, std::memory_order_release);
  }
  if ((seen & kUseMask) == 0) return Guess::kNone;
  if ((seen & kUseMask) == use) return guess_for(use);
  if ((seen & kUseMask) == kSingleWrites) {
    history_->rewrites = true;
    return Guess::kWrong;
  }
  mixed_ranges_.insert(range);
  mark_mixed(static_cast<u32>(seen) >> kSiteShift);
  return Guess::kWrong;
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

void Speculation::found_rewrite() {
  const std::lock_guard lock(mutex_);
  history_->rewrites = true;
}

void Speculation::failed_screen() {
  const std::lock_guard lock(mutex_);
  history_->fails_screen = true;
}

void Speculation::needed_readers() {
  const std::lock_guard lock(mutex_);
  history_->needs_readers = true;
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
