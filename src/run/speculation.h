// Memory that a launch only reads, or only updates with one kind of atomic, can't race, and needs
// no shadow. Memory that it only writes, each byte once, needs a bit. So a range is assumed to stay
// as its first access finds it. When that proves wrong, the launch is undone and runs again with
// the range recorded.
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
class Speculation {
 public:
  enum class Guess : u8 { kHarmless, kWrittenOnce, kNone, kWrong };

  // The wrong guesses about one kernel. They are kept from launch to launch, so that only the first
  // runs twice.
  struct History {
    // The sites that first touched a range that was then used in another way.
    std::vector<bool> mixed_sites;
    bool rewrites = false;  // it did more to a range than store to each byte once
    bool fails_screen = false;
    bool needs_readers = false;
  };

  void begin_launch(const memory::AddressSpace& memory, std::span<const machine::Launch> launches,
                    History& history);
  // Amendments give the sites other numbers.
  void begin_attempt(bool guesses, bool is_amended);

  Guess guess(const machine::Access& access);
  void found_rewrite();
  // The rest are as in check::Predictor.
  bool skips_loads(const machine::Access& access, memory::Range& range);
  // A launch gets one such guess wrong at most.
  bool may_guess_at(u32 site);
  void guessed_wrong_at(u32 site);
  bool may_screen() const { return screens_; }
  void failed_screen();
  bool may_ignore_readers() const { return ignores_readers_; }
  void needed_readers();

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
  u32 use_of(const machine::Access& access) const;
  Guess guess(u64& state, u64 start, const machine::Access& access);
  Guess decide(u64& state, u64 start, const machine::Access& access);
  bool is_mixed(u32 site) const;
  void mark_mixed(u32 site);

  alignas(64) std::mutex mutex_;
  alignas(64) std::vector<u64> states_;  // by allocation: of its first range
  std::vector<Cut> cuts_;                // sorted
  u32 attempt_ = 0;
  isa::Scope scope_of_all_ = isa::Scope::kGpu;
  bool guesses_ = true;
  bool screens_ = false;
  bool ignores_readers_ = false;
  bool guesses_single_writes_ = false;
  u32 first_site_of_outputs_ = 0;
  std::set<std::pair<u32, u64>> mixed_ranges_;
  bool shared_was_mixed_ = false;
  History* history_ = nullptr;
  std::vector<bool>* mixed_sites_ = nullptr;
};

}  // namespace gridlock::run
