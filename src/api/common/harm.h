// What makes a failed call an error, even if the program looks at the code that it gets.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "memory/allocation.h"

namespace gridlock::api {

// A launch that was rejected, or a build that failed. It is an error unless work of the same key
// succeeds later, as when a program probes for the largest block that it can launch.
struct UndoneWork {
  enum class Kind : std::uint8_t { kLaunch, kGraph, kBuild };

  Kind kind = Kind::kLaunch;
  std::string symbol{};     // with the kind, its key: the kernel's name in the PTX, if it is known
  std::string kernel{};     // as findings name it
  memory::HostLine line{};  // if it is not the call's
};

struct Harm {
  enum class Memory : std::uint8_t { kNone, kOverrun, kUseAfterFree, kDoubleFree, kMapped };

  Memory memory = Memory::kNone;
  memory::HostLine freed_at{};  // if it is known
  std::vector<UndoneWork> undone{};
  memory::HostLine spoiled_at{};  // the earlier call that made this one fail
};

}  // namespace gridlock::api
