// The pinned memory that a kernel may reach. Most pinned memory is only for copies, and in constant
// use, so to guard it all for each launch would be slow, and would fail the host's system calls.
// A kernel reaches what its arguments point to, and what the device was ever given a pointer to: in
// a copy, in managed or pinned memory that an argument leads to, or as an earlier kernel showed.
#pragma once

#include <set>
#include <span>
#include <vector>

#include "device/device_memory.h"
#include "device/work.h"

namespace gridlock::device {

class PinnedReach {
 public:
  explicit PinnedReach(DeviceMemory& memory) : memory_(memory) {}

  // Looks for pointers in work that is being submitted.
  void on_submitted(const Work& work);
  // A launch has touched it.
  void on_touched(const memory::Allocation& allocation, const machine::Launch& launch);
  void forget(const memory::Allocation& allocation) { in_tables_.erase(&allocation); }

  std::vector<const memory::Allocation*> in_arguments(const machine::Launch& launch) const;
  const std::set<const memory::Allocation*>& in_tables() const { return in_tables_; }
  bool covers(const memory::Allocation& allocation, const machine::Launch& launch) const;

 private:
  // The managed and pinned memory that the bytes point to.
  std::vector<const memory::Allocation*> pointed_to_by(std::span<const std::byte> bytes) const;
  void follow(std::vector<const memory::Allocation*> tables);

  DeviceMemory& memory_;
  std::set<const memory::Allocation*> in_tables_;
};

}  // namespace gridlock::device
