// Memory that a launch only reads, or only updates with one kind of atomic, can't race, and needs
// no shadow. So an allocation is assumed to stay as its first access finds it. When that proves
// wrong, the launch is undone and runs again with the allocation recorded.
#pragma once

#include <atomic>
#include <mutex>
#include <set>
#include <vector>

#include "check/races/order/clock_graph.h"
#include "machine/observer.h"

namespace gridlock::check {

struct Mispredicted {};

// Accesses with the same nonzero use never race with each other, and their order leaves no trace.
inline u32 harmless_use(const machine::Access& access, isa::Scope scope_of_all) {
  const isa::Site& site = *access.site;
  if (site.kind == isa::Site::Kind::kLoad) return 1;
  if (site.kind != isa::Site::Kind::kAtomic || site.scope < scope_of_all) return 0;
  return static_cast<u32>(site.atomic_op) << 8 | static_cast<u32>(site.type);
}

// Shared by the threads of the host.
class Speculation {
 public:
  using Sites = std::vector<bool>;

  void begin_launch();
  // `mixed_sites` are those that first touched an allocation that was then used in another way.
  // It is kept from launch to launch of one kernel, so that only the first runs twice.
  void begin_try(std::size_t allocations, Sites* mixed_sites);

  // Throws Mispredicted.
  bool needs_record(const machine::Access& access) {
    if (access.allocation->id >= states_.size()) return true;
    const u64 state =
        std::atomic_ref(states_[access.allocation->id]).load(std::memory_order_acquire);
    if (state >> kTryShift == try_) {
      const u32 use = state & kUseMask;
      if (use == 0) return true;
      if (use == harmless_use(access, isa::Scope::kGpu)) return false;
    }
    return decide(access);
  }

  // For guesses about shared memory, of which a launch gets one wrong at most.
  bool may_guess_at(u32 site);
  [[noreturn]] void guessed_wrong_at(u32 site);

 private:
  // A state holds the try that set it, the site of the first access, and its use.
  static constexpr u32 kSiteShift = 12;
  static constexpr u32 kTryShift = 32;
  static constexpr u64 kUseMask = (1 << kSiteShift) - 1;

  bool decide(const machine::Access& access);
  bool is_mixed(u32 site) const;
  [[noreturn]] void mispredicted(u32 site);

  std::mutex mutex_;
  std::vector<u64> states_;  // by allocation
  u32 try_ = 0;
  std::set<u32> mixed_allocations_;
  bool shared_was_mixed_ = false;
  Sites* mixed_sites_ = nullptr;
};

}  // namespace gridlock::check
