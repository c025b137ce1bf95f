#include "check/races/speculation.h"

namespace gridlock::check {
namespace {

// After this many wrong guesses in one launch, everything is recorded.
constexpr std::size_t kMaxMispredictions = 3;

}  // namespace

void Speculation::begin_launch() {
  mixed_allocations_.clear();
  shared_was_mixed_ = false;
}

void Speculation::begin_try(std::size_t allocations, Sites* mixed_sites) {
  states_.resize(allocations);
  mixed_sites_ = mixed_sites;
  ++try_;
}

bool Speculation::decide(const machine::Access& access) {
  const std::lock_guard lock(mutex_);
  const u32 id = access.allocation->id;
  const std::atomic_ref slot(states_[id]);
  const u64 state = slot.load(std::memory_order_relaxed);
  u32 use = harmless_use(access, isa::Scope::kGpu);
  if (state >> kTryShift != try_) {
    if (is_mixed(access.site_id) || mixed_allocations_.contains(id) ||
        mixed_allocations_.size() >= kMaxMispredictions) {
      use = 0;
    }
    slot.store(u64{try_} << kTryShift | static_cast<u32>(access.site_id << kSiteShift) | use,
               std::memory_order_release);
    return use == 0;
  }
  if ((state & kUseMask) == 0) return true;
  if ((state & kUseMask) == use) return false;
  mixed_allocations_.insert(id);
  mispredicted(static_cast<u32>(state) >> kSiteShift);
}

bool Speculation::may_guess_at(u32 site) {
  const std::lock_guard lock(mutex_);
  return !shared_was_mixed_ && !is_mixed(site);
}

void Speculation::guessed_wrong_at(u32 site) {
  const std::lock_guard lock(mutex_);
  shared_was_mixed_ = true;
  mispredicted(site);
}

bool Speculation::is_mixed(u32 site) const {
  return mixed_sites_ != nullptr && site < mixed_sites_->size() && (*mixed_sites_)[site];
}

void Speculation::mispredicted(u32 site) {
  if (mixed_sites_ != nullptr) {
    if (mixed_sites_->size() <= site) mixed_sites_->resize(site + 1);
    (*mixed_sites_)[site] = true;
  }
  throw Mispredicted{};
}

}  // namespace gridlock::check
