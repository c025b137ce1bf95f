#pragma once

#include <cstdint>
#include <map>

#include "device/host_arena.h"
#include "memory/address_space.h"
#include "memory/range.h"

namespace gridlock::device {

// All kinds of memory that the host can allocate, under a limit for each device and one for the
// host.
class DeviceMemory {
 public:
  // Null if there is no room.
  memory::Allocation* allocate(std::uint64_t size, memory::Allocation::Kind kind,
                               std::uint32_t device = 0);
  // Null if some of it is an allocation already.
  memory::Allocation* pin(memory::Address start, std::uint64_t size, std::uint32_t device = 0);
  void release(memory::Allocation& allocation);

  memory::AddressSpace& space() { return space_; }
  const HostArena& managed() const { return managed_; }
  bool has_host_visible() const { return !host_visible_.empty(); }
  std::size_t pinned_count() const { return pinned_count_; }
  // Holds all that the host can reach; there must be some.
  memory::Range host_visible_hull() const {
    return {host_visible_.begin()->first, host_visible_.rbegin()->second};
  }
  // Whether the program has pinned memory of its own.
  bool has_foreign() const { return foreign_ > 0; }
  bool is_in_arena(memory::Address address) const {
    return managed_.contains(address) || pinned_.contains(address);
  }
  // Of an address in an arena.
  std::byte* device_view(memory::Address address) const {
    return (managed_.contains(address) ? managed_ : pinned_).device_view(address);
  }

 private:
  memory::Allocation& adopt(memory::Address address, std::byte* data, std::uint64_t size,
                            memory::Allocation::Kind kind, std::uint32_t device);
  HostArena& arena_for(memory::Allocation::Kind kind);

  memory::AddressSpace space_;
  HostArena managed_{0x3000'0000'0000};
  HostArena pinned_{0x3100'0000'0000};
  std::map<memory::Address, memory::Address> host_visible_;  // begin to end
  std::uint64_t arena_bytes_ = 0;
  std::size_t foreign_ = 0;
  std::size_t pinned_count_ = 0;
};

}  // namespace gridlock::device
