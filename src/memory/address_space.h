#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <vector>

#include "memory/allocation.h"

namespace gridlock::memory {

// All the memory that kernels can reach, on any device. Device addresses lie in a reserved range
// that the host can't touch, far apart, the same in every run, and are not reused until the range
// runs out.
class AddressSpace {
 public:
  AddressSpace();
  ~AddressSpace();
  AddressSpace(const AddressSpace&) = delete;
  AddressSpace& operator=(const AddressSpace&) = delete;

  // Zeroed, yet undefined, and at no address. Throws std::bad_alloc.
  Allocation& create(std::uint64_t size, Allocation::Kind kind, std::uint32_t device = 0);
  // Puts an allocation that is not mapped at an address where no live one is.
  void map(Allocation& allocation, Address address);
  // Kernels can no longer reach it, but it keeps its bytes.
  void unmap(const Allocation& allocation);

  // Creates it, and maps it at an address of its own.
  Allocation& allocate(std::uint64_t size, Allocation::Kind kind, std::uint32_t device = 0);
  // Memory that the caller owns and the host can reach at `address`. It counts as defined.
  Allocation& adopt(Address address, std::byte* data, std::uint64_t size, Allocation::Kind kind);
  // Maps a part of `parent`, which must outlast it, at a second address. Throws std::bad_alloc.
  Allocation& view(Allocation& parent, std::uint64_t origin, std::uint64_t size);
  // Frees the bytes. The record stays, to name in findings, until it is recycled.
  void release(Allocation& allocation);

  // Records that were released and are not yet recycled.
  std::size_t quarantined() const { return quarantine_.size(); }
  // Lets new allocations take the oldest of those records, to which nothing may point any more.
  void recycle(std::size_t count);

  // The live allocation that holds this byte, or null.
  Allocation* find(Address address) const;
  // The allocation, live or freed, that an access here was probably meant for, or null.
  Allocation* nearest(Address address) const;
  bool is_device_address(Address address) const;
  std::size_t allocation_count() const { return allocations_.size(); }  // above every id
  std::uint64_t bytes_in_use(std::uint32_t device = 0) const;

  // The part of the reserved range that is kept for the heap of kernels.
  Address heap_base() const;
  static constexpr std::uint64_t kHeapSpan = std::uint64_t{1} << 38;
  // As allocate(), at an address that the caller chose in that part.
  Allocation& allocate_on_heap(Address address, std::uint64_t size);

 private:
  Allocation& new_record(std::uint64_t size, Allocation::Kind kind);
  Address next_address(std::uint64_t size);

  Address base_ = 0;
  Address next_ = 0;
  std::vector<std::uint64_t> bytes_in_use_;  // by device
  std::deque<Allocation> allocations_;
  std::deque<Allocation*> quarantine_;  // the oldest first
  std::vector<Allocation*> recycled_;
  std::map<Address, Allocation*> by_address_;
};

}  // namespace gridlock::memory
