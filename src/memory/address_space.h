#pragma once

#include <cstdint>
#include <deque>
#include <map>

#include "memory/allocation.h"

namespace gridlock::memory {

// All the memory that kernels can reach. Device addresses lie in a reserved range that the host
// can't touch, far apart, the same in every run, and are not reused until the range runs out.
class AddressSpace {
 public:
  AddressSpace();
  ~AddressSpace();
  AddressSpace(const AddressSpace&) = delete;
  AddressSpace& operator=(const AddressSpace&) = delete;

  // Zeroed, yet undefined. Throws std::bad_alloc. The reference stays valid after release().
  Allocation& allocate(std::uint64_t size, Allocation::Kind kind);
  // Memory that the caller owns and the host can reach at `address`. It counts as defined.
  Allocation& adopt(Address address, std::byte* data, std::uint64_t size, Allocation::Kind kind);
  void release(Allocation& allocation);

  // The live allocation that holds this byte, or null.
  Allocation* find(Address address) const;
  // The allocation, live or freed, that an access here was probably meant for, or null.
  Allocation* nearest(Address address) const;
  bool is_device_address(Address address) const;
  std::size_t allocation_count() const { return allocations_.size(); }  // freed ones too
  std::uint64_t bytes_in_use() const { return bytes_in_use_; }

  // The part of the reserved range that is kept for the heap of kernels.
  Address heap_base() const;
  static constexpr std::uint64_t kHeapSpan = std::uint64_t{1} << 38;
  // As allocate(), at an address that the caller chose in that part.
  Allocation& allocate_on_heap(Address address, std::uint64_t size);

 private:
  Allocation& add(Address address, std::uint64_t size, Allocation::Kind kind);
  Allocation& add_owned(Address address, std::uint64_t size, Allocation::Kind kind);
  Address next_address(std::uint64_t size);

  Address base_ = 0;
  Address next_ = 0;
  std::uint64_t bytes_in_use_ = 0;
  std::deque<Allocation> allocations_;
  std::map<Address, Allocation*> by_address_;
};

}  // namespace gridlock::memory
