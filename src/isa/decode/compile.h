#pragma once

#include <memory>
#include <vector>

#include "isa/link/module.h"
#include "isa/program.h"

namespace gridlock::isa {

// Changes to a kernel, for a replay "as if the source said so".
struct Amendments {
  struct Change {
    enum class Kind : u8 {
      kFenceBefore,
      kFenceAfter,
      kWiderScope,
      kBarrierBefore,
      kWarpSyncBefore,
      kAsyncWaitBefore,
      kProxyFenceBefore,
      kAtomicStore,
    };
    Kind kind;
    const ptx::Instruction* at;
    bool operator==(const Change&) const = default;
  };

  bool wider_scopes = false;
  bool reads_acquire = false;
  bool writes_release = false;
  std::vector<Change> changes{};
  bool fences_for_block = false;  // the scope of those that `changes` adds

  bool operator==(const Amendments&) const = default;
  bool none() const {
    return !wider_scopes && !reads_acquire && !writes_release && changes.empty();
  }
};

std::shared_ptr<const Program> compile(const Kernel& kernel, const Amendments& amendments);

}  // namespace gridlock::isa
