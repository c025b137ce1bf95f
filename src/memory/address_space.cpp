#include "memory/address_space.h"

#include <sys/mman.h>

#include <algorithm>
#include <iterator>
#include <new>

#include "base/unsupported.h"
#include "memory/kernel_writes.h"
#include "memory/undo_log.h"

namespace gridlock::memory {
namespace {

// The second is for ThreadSanitizer, which keeps the first for itself.
constexpr Address kBases[] = {0x2000'0000'0000, 0x7e80'0000'0000, 0};
constexpr std::uint64_t kSpan = std::uint64_t{1} << 39;
constexpr std::uint64_t kAllocationSpan = kSpan - AddressSpace::kHeapSpan;
constexpr std::uint64_t kLeastGap = std::uint64_t{1} << 20;
// From this many on, allocations lie closer, so that millions fit.
constexpr std::size_t kManyAllocations = 1 << 15;
constexpr std::uint64_t kLeastGapOfMany = 16 << 10;

// An overrun by a whole array's length still lands in no other allocation.
std::uint64_t gap_for(std::uint64_t size, std::uint64_t least = kLeastGap) {
  return (size / least + 1) * least;
}

}  // namespace

AddressSpace::AddressSpace() {
  for (const Address wanted : kBases) {
    void* const range = mmap(reinterpret_cast<void*>(wanted), kSpan, PROT_NONE,
                             MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (range == MAP_FAILED) continue;
    base_ = next_ = reinterpret_cast<Address>(range);
    if (base_ == wanted || wanted == 0) return;
    munmap(range, kSpan);
  }
  throw Unsupported("can't reserve 512 GiB of addresses for the device; see ulimit -v");
}

AddressSpace::~AddressSpace() { munmap(reinterpret_cast<void*>(base_), kSpan); }

Address AddressSpace::heap_base() const { return base_ + kAllocationSpan; }

bool AddressSpace::is_device_address(Address address) const { return address - base_ < kSpan; }

Address AddressSpace::next_address(std::uint64_t size) {
  if (size > kAllocationSpan / 4) throw std::bad_alloc();
  const std::size_t live = allocations_.size() - quarantine_.size() - recycled_.size();
  const std::uint64_t least = live < kManyAllocations ? kLeastGap : kLeastGapOfMany;
  const std::uint64_t gap = gap_for(size, least);
  for (int wraps = 0; wraps < 2;) {
    const Address end = next_ + 3 * gap;
    if (end > heap_base()) {
      next_ = base_;
      ++wraps;
      continue;
    }
    const auto first = by_address_.lower_bound(next_), last = by_address_.lower_bound(end);
    const auto taken = std::find_if(first, last, [](auto& entry) { return !entry.second->freed; });
    if (taken == last) {
      by_address_.erase(first, last);
      next_ = end;
      return end - 2 * gap;
    }
    next_ = taken->first + 2 * gap_for(taken->second->size, least);
  }
  throw std::bad_alloc();
}

Allocation& AddressSpace::new_record(std::uint64_t size, Allocation::Kind kind) {
  DefinedBytes defined(size);
  const bool host_visible = kind == Allocation::Kind::kManaged || kind == Allocation::Kind::kPinned;
  Pages saved_in(KernelWrites::bytes_needed(size, host_visible));
  if (recycled_.empty()) {
    recycled_.push_back(&allocations_.emplace_back());
    allocations_.back().id = static_cast<std::uint32_t>(allocations_.size() - 1);
  }
  Allocation& allocation = *recycled_.back();
  recycled_.pop_back();
  const std::uint32_t id = allocation.id;
  allocation = {};
  allocation.id = id;
  allocation.kind = kind;
  allocation.size = size;
  allocation.defined = std::move(defined);
  allocation.saved_in = std::move(saved_in);
  return allocation;
}

Allocation& AddressSpace::create(std::uint64_t size, Allocation::Kind kind, std::uint32_t device) {
  Pages storage((size + 3) / 4 * 4);
  Allocation& allocation = new_record(size, kind);
  allocation.device = device;
  allocation.storage = std::move(storage);
  allocation.data = allocation.storage.data();
  if (bytes_in_use_.size() <= device) bytes_in_use_.resize(device + 1);
  if (kind != Allocation::Kind::kReserved) bytes_in_use_[device] += size;
  return allocation;
}

void AddressSpace::map(Allocation& allocation, Address address) {
  allocation.address = address;
  // Freed ranges under the new one would hide it from find().
  by_address_.erase(by_address_.lower_bound(address),
                    by_address_.lower_bound(address + allocation.size));
  by_address_[address] = &allocation;
}

void AddressSpace::unmap(const Allocation& allocation) {
  const auto found = by_address_.find(allocation.address);
  if (found != by_address_.end() && found->second == &allocation) by_address_.erase(found);
}

Allocation& AddressSpace::allocate(std::uint64_t size, Allocation::Kind kind,
                                   std::uint32_t device) {
  const Address address = next_address(size);
  Allocation& allocation = create(size, kind, device);
  map(allocation, address);
  return allocation;
}

Allocation& AddressSpace::allocate_on_heap(Address address, std::uint64_t size) {
  Allocation& allocation = create(size, Allocation::Kind::kHeap);
  map(allocation, address);
  return allocation;
}

Allocation& AddressSpace::adopt(Address address, std::byte* data, std::uint64_t size,
                                Allocation::Kind kind) {
  Allocation& allocation = new_record(size, kind);
  allocation.data = data;
  allocation.defined.define(0, size);
  allocation.defined.settle();
  map(allocation, address);
  return allocation;
}

Allocation& AddressSpace::view(Allocation& parent, std::uint64_t origin, std::uint64_t size) {
  const Address address = next_address(size);
  Allocation& view = new_record(size, parent.kind);
  view.device = parent.device;
  view.parent = &parent;
  view.origin = origin;
  map(view, address);
  return view;
}

void AddressSpace::release(Allocation& allocation) {
  if (allocation.storage.data() != nullptr && allocation.kind != Allocation::Kind::kReserved)
    bytes_in_use_[allocation.device] -= allocation.size;
  allocation.freed = true;
  allocation.data = nullptr;
  allocation.storage = {};
  allocation.defined = {};
  allocation.saved_in = {};
  quarantine_.push_back(&allocation);
}

void AddressSpace::recycle(std::size_t count) {
  for (; count > 0; --count) {
    unmap(*quarantine_.front());
    recycled_.push_back(quarantine_.front());
    quarantine_.pop_front();
  }
}

std::uint64_t AddressSpace::bytes_in_use(std::uint32_t device) const {
  return device < bytes_in_use_.size() ? bytes_in_use_[device] : 0;
}

Allocation* AddressSpace::find(Address address) const {
  const auto after = by_address_.upper_bound(address);
  if (after == by_address_.begin()) return nullptr;
  Allocation* const allocation = std::prev(after)->second;
  return !allocation->freed && address - allocation->address < allocation->size ? allocation
                                                                                : nullptr;
}

Allocation* AddressSpace::nearest(Address address) const {
  Allocation* best = nullptr;
  std::uint64_t best_distance = 0;
  const auto consider = [&](Allocation* allocation, std::uint64_t distance) {
    if (distance > gap_for(allocation->size) || (best != nullptr && distance >= best_distance)) {
      return;
    }
    best = allocation;
    best_distance = distance;
  };
  const auto after = by_address_.upper_bound(address);
  if (after != by_address_.begin()) {
    Allocation* const below = std::prev(after)->second;
    consider(below, address - std::min(address, below->address + below->size));
  }
  if (after != by_address_.end()) consider(after->second, after->first - address);
  return best;
}

}  // namespace gridlock::memory
