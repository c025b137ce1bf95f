// Memory that a launch only reads, or only updates with one kind of atomic, can't race, and needs
// no shadow. So a range is assumed to stay as its first access finds it. When that proves wrong,
// the launch is undone and runs again with the range recorded.
//
// Frameworks pool many tensors in one allocation, so an allocation is cut into ranges wherever an
// argument of the launch points into it. Fixed ranges of pages would not do: the page in which an
// input ends and an output starts would be mispredicted in every launch.
#pragma once

#include <mutex>
#include <set>
#include <span>
#include <vector>

#include "check/races/predictor.h"
#include "machine/launch.h"
#include "memory/address_space.h"

namespace gridlock::run {

// Shared by the threads of the host.
class Speculation final : public check::Predictor {
 public:
  using Sites = std::vector<bool>;

  void begin_launch(const memory::AddressSpace& memory, std::span<const machine::Launch> launches);
  // `mixed_sites` are those that first touched a range that was then used in another way. It is
  // kept from launch to launch of one kernel, so that only the first runs twice.
  void begin_attempt(bool guesses, Sites* mixed_sites);

  Advice advise(const machine::Access& access) override;
  bool skips_loads(const machine::Access& access, memory::Range& range) override;
  // A launch gets one such guess wrong at most.
  bool may_guess_at(u32 site) override;
  void guessed_wrong_at(u32 site) override;

 private:
  // A state holds the attempt that set it, the site of the first access, and its use.
  static constexpr u32 kSiteShift = 12;
  static constexpr u32 kAttemptShift = 32;
  static constexpr u64 kUseMask = (1 << kSiteShift) - 1;

  // The start of a range, other than an allocation's first.
  struct Cut {
    u32 allocation;
    u64 offset;
    u64 state = 0;
  };

  std::span<Cut> cuts_in(u32 allocation);
  Advice advise(u64& state, u64 start, const machine::Access& access);
  Advice decide(u64& state, u64 start, const machine::Access& access);
  bool is_mixed(u32 site) const;
  void mark_mixed(u32 site);

  std::mutex mutex_;
  std::vector<u64> states_;  // by allocation: of its first range
  std::vector<Cut> cuts_;    // sorted
  u32 attempt_ = 0;
  isa::Scope scope_of_all_ = isa::Scope::kGpu;
  bool guesses_ = true;
  std::set<std::pair<u32, u64>> mixed_ranges_;
  bool shared_was_mixed_ = false;
  Sites* mixed_sites_ = nullptr;
};

}  // namespace gridlock::run
