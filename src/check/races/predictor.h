// What the race detector asks, so as to record no access that can't race. A predictor may guess:
// when a guess proves wrong, the attempt is interrupted and made again.
#pragma once

#include "machine/port/access.h"
#include "memory/range.h"

namespace gridlock::check {

// Accesses with the same nonzero use never race with each other, and their order leaves no trace.
inline u32 harmless_use(const machine::Access& access, isa::Scope scope_of_all) {
  const isa::Site& site = *access.site;
  if (site.kind == isa::Site::Kind::kLoad) return 1;
  if (site.kind != isa::Site::Kind::kAtomic || site.scope < scope_of_all) return 0;
  return static_cast<u32>(site.atomic_op) << 8 | static_cast<u32>(site.type);
}

class Predictor {
 public:
  enum class Advice : u8 { kSkip, kRecord, kMispredicted };

  virtual ~Predictor() = default;

  // For global memory.
  virtual Advice advise(const machine::Access& access) = 0;
  // Whether plain loads like this one go on being skipped. It narrows `range` to where they do.
  virtual bool skips_loads(const machine::Access& access, memory::Range& range) = 0;

  // For shared memory: whether a phase that starts at the site may be guessed to be harmless.
  virtual bool may_guess_at(u32 site) = 0;
  virtual void guessed_wrong_at(u32 site) = 0;
  // Whether it may be guessed to pass its Screen.
  virtual bool may_screen() const = 0;
  virtual void failed_screen() = 0;

  // Whether it may be guessed that no verdict depends on who has read a strong write.
  virtual bool may_ignore_readers() const = 0;
  virtual void needed_readers() = 0;
};

}  // namespace gridlock::check
