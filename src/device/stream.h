#pragma once

#include <cstdint>
#include <memory>

#include "machine/ending.h"

namespace gridlock::device {

struct Work;

// A command that was submitted. It stays valid, and small, for as long as someone holds it.
using Event = std::shared_ptr<Work>;

// Commands on one stream run in order. A stream needs no destruction: its work runs without it.
// For a queue that is out of order, make a stream for each command.
struct Stream {
  enum class Kind : std::uint8_t {
    kIndependent,
    kBlocking,  // waits for its context's legacy stream, which waits for it
    kLegacy,
  };
  static constexpr std::uint32_t kNoContext = 0;

  std::uint64_t id = 0;  // 0 is the first context's legacy stream
  Kind kind = Kind::kIndependent;
  std::uint32_t context = kNoContext;
};

// On the virtual clock, in nanoseconds; `started` and `ended` hold once it has ended.
struct Status {
  bool has_ended = false;
  bool failed = false;  // it faulted or hung, or was dropped because earlier work did
  std::uint64_t submitted = 0;
  std::uint64_t started = 0;
  std::uint64_t ended = 0;
};

using machine::Ending;

}  // namespace gridlock::device
