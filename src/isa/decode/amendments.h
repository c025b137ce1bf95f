#pragma once

#include <algorithm>
#include <vector>

#include "isa/site.h"

namespace gridlock::isa {

// Changes to a kernel, for a replay "as if the source said so".
struct Amendments {
  struct Change {
    enum class Kind : u8 {
      kFenceBefore,
      kFenceAfter,
      kWiderScope,
      kBarrierBefore,
      kClusterBarrierBefore,
      kWarpSyncBefore,
      kAsyncWaitBefore,
      kBulkWaitBefore,
      kProductWaitBefore,
      kProductFenceBefore,
      kProxyFenceBefore,
      kProxyFenceAfter,
      kHoldArrival,  // an arrival at an mbarrier is put off
      kArriveAfter,  // until after this instruction
      kAtomicStore,
      kWarpSyncInstead,  // of a barrier
      // At a branch, a barrier for the threads that go the one way or the other.
      kBarrierIfTaken,
      kBarrierUnlessTaken,
      kNoAcquire,  // `reads_acquire` passes over it
    };
    Kind kind;
    const ptx::Instruction* at;

    bool operator==(const Change&) const = default;
    static bool goes_after(Kind kind) {
      return kind == Kind::kFenceAfter || kind == Kind::kProxyFenceAfter ||
             kind == Kind::kArriveAfter;
    }
    // Whether threads meet there. At a branch, only those that go one way do.
    static bool meets_before(Kind kind) {
      return kind == Kind::kBarrierBefore || kind == Kind::kClusterBarrierBefore ||
             kind == Kind::kWarpSyncBefore;
    }
    static constexpr Kind kAtBranch[] = {Kind::kBarrierIfTaken, Kind::kBarrierUnlessTaken};
  };

  bool wider_scopes = false;
  bool reads_acquire = false;
  bool writes_release = false;
  std::vector<Change> changes{};
  bool fences_for_block = false;     // the scope of those that `changes` adds
  Scope scope_of_all = Scope::kGpu;  // of the other fences, and what a scope is widened to

  bool operator==(const Amendments&) const = default;
  bool has(const Change& change) const { return std::ranges::count(changes, change) != 0; }
  bool none() const {
    return !wider_scopes && !reads_acquire && !writes_release && changes.empty();
  }
};

class Lowering;

// The pass that makes the single changes, on a function's steps as they were lowered.
void apply_changes(Lowering& lowering, const Amendments& amendments);
// Strengthens a site as the blanket hypotheses say. It needs the site's facts.
void strengthen(Site& site, const Amendments& amendments);

}  // namespace gridlock::isa
