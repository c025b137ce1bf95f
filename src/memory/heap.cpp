#include "memory/heap.h"

namespace gridlock::memory {

Allocation* Heap::allocate(std::uint64_t size) {
  constexpr std::uint64_t kGap = 256;
  if (size > limit_ || now_.in_use + size > limit_) return nullptr;
  const std::uint64_t span = (size / kGap + 1) * 2 * kGap;
  if (now_.next + 2 * span > AddressSpace::kHeapSpan) return nullptr;
  Allocation& allocation = memory_.allocate_on_heap(memory_.heap_base() + now_.next + kGap, size);
  now_.next += span;
  now_.in_use += size;
  allocated_.push_back(&allocation);
  return &allocation;
}

void Heap::free(Allocation& allocation) {
  // Its bytes stay until commit(), in case the launch is undone.
  allocation.freed = true;
  now_.in_use -= allocation.size;
  freed_.push_back(&allocation);
}

void Heap::undo() {
  for (Allocation* const allocation : freed_) allocation->freed = false;
  for (Allocation* const allocation : allocated_) memory_.release(*allocation);
  allocated_.clear();
  freed_.clear();
  now_ = committed_;
}

void Heap::commit() {
  for (Allocation* const allocation : freed_) memory_.release(*allocation);
  allocated_.clear();
  freed_.clear();
  committed_ = now_;
}

}  // namespace gridlock::memory
