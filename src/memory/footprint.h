#pragma once

#include <bitset>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "memory/allocation.h"
#include "memory/range.h"
#include "report/finding.h"

namespace gridlock::memory {

// Counts the host's accesses to the memory of work in flight.
using HostTime = std::uint64_t;
constexpr HostTime kEndOfHostTime = ~HostTime{0};

struct HostClock {
  HostTime now = 0;
  HostTime last_write = 0;
};

// Where the accesses of a touch stand among the releases and acquires of their launch. A flag is a
// word of global memory, named by its address.
class FlagOrder {
 public:
  // One access of one thread.
  struct Sample {
    Range bytes;
    std::uint32_t id = 0;
  };
  static constexpr std::uint64_t kLongestSample = 32;

  virtual ~FlagOrder() = default;

  // By their first byte. All accesses of a small launch, and some of each block of a large one.
  virtual std::span<const Sample> samples() = 0;
  // Whether a write of the flag released it, at the scope of the GPU or wider.
  virtual bool is_released(const Sample& sample, Address flag) = 0;
  // Likewise at the scope of the system, before the host's clock had passed `until`.
  virtual bool is_released_to_system(const Sample& sample, Address flag, HostTime until) = 0;
  // Whether it follows an acquire of the flag that could see the host's writes up to `since`.
  virtual bool has_acquired(const Sample& sample, Address flag, HostTime since) = 0;
};

// The exact bytes of one allocation that one source line touched in one way.
struct Touch {
  const Allocation* allocation = nullptr;
  bool writes = false;
  bool strong = false;  // atomic or volatile, at GPU scope or wider
  bool early = false;   // by a thread that no griddepcontrol.wait happened before
  Location location{};
  std::vector<Range> ranges{};         // rising and disjoint
  bool system_wide = false;            // strong, at a scope that holds the host
  bool uses_value = false;             // a strong read, whose value goes somewhere
  bool observes = false;               // likewise, and that may be another's signal
  bool polls = false;                  // likewise, and a loop waits for that
  std::shared_ptr<FlagOrder> order{};  // null if the launch released and acquired no flag
};

// Of some launches that run side by side, each on an SM at least. Those of several GPUs may have to
// share bits, which only adds order.
using LaunchSet = std::bitset<192>;
inline std::size_t bit_of(std::size_t launch) { return launch % LaunchSet().size(); }

// What a launch or a copy did to memory: enough to tell whether it races with another.
struct Footprint : std::vector<Touch> {
  using vector::vector;

  // All three rise.
  std::vector<Address> released_flags;
  std::vector<Address> flags_released_to_system;
  std::vector<Address> acquirable_flags;
  // Of the launches that ran beside it, those whose strong writes it may have read.
  LaunchSet observed_beside;
  // No block waited for the kernel before it until it had let the next one start.
  bool triggers_before_wait = false;
};

}  // namespace gridlock::memory
