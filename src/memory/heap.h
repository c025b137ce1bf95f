#pragma once

#include <cstdint>
#include <vector>

#include "memory/address_space.h"

namespace gridlock::memory {

// What kernels get from malloc. Each block is an allocation with exact bounds, and a launch's
// calls can be undone.
class Heap {
 public:
  explicit Heap(AddressSpace& memory) : memory_(memory) {}

  void set_limit(std::uint64_t bytes) { limit_ = bytes; }
  Allocation* allocate(std::uint64_t size);  // null once the limit is reached
  void free(Allocation& allocation);

  void undo();
  void commit();

 private:
  struct Extent {
    std::uint64_t next = 0;  // from the heap's base
    std::uint64_t in_use = 0;
  };

  AddressSpace& memory_;
  std::uint64_t limit_ = std::uint64_t{8} << 20;  // CUDA's default
  Extent now_;
  Extent committed_;
  std::vector<Allocation*> allocated_;
  std::vector<Allocation*> freed_;
};

}  // namespace gridlock::memory
