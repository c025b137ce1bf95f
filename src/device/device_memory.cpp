#include "device/device_memory.h"

#include <iterator>
#include <new>

#include "device/device.h"

namespace gridlock::device {

using memory::Address;
using memory::Allocation;

HostArena& DeviceMemory::arena_for(Allocation::Kind kind) {
  return kind == Allocation::Kind::kManaged ? managed_ : pinned_;
}

Allocation& DeviceMemory::adopt(Address address, std::byte* data, std::uint64_t size,
                                Allocation::Kind kind, std::uint32_t device) {
  host_visible_[address] = address + size;
  if (kind == Allocation::Kind::kPinned) ++pinned_count_;
  Allocation& allocation = space_.adopt(address, data, size, kind);
  allocation.device = device;
  return allocation;
}

Allocation* DeviceMemory::allocate(std::uint64_t size, Allocation::Kind kind,
                                   std::uint32_t device) {
  const bool host_visible = kind == Allocation::Kind::kManaged || kind == Allocation::Kind::kPinned;
  const std::uint64_t used = host_visible ? arena_bytes_ : space_.bytes_in_use(device);
  const bool fits = size <= kMemoryBytes && used + size <= kMemoryBytes;
  if (!fits && kind != Allocation::Kind::kReserved) return nullptr;
  try {
    if (!host_visible) return &space_.allocate(size, kind, device);
    HostArena& arena = arena_for(kind);
    const Address address = arena.allocate(size);
    arena_bytes_ += size;
    return &adopt(address, arena.device_view(address), size, kind, device);
  } catch (const std::bad_alloc&) {
    return nullptr;
  }
}

Allocation* DeviceMemory::pin(Address start, std::uint64_t size, std::uint32_t device) {
  const auto after = host_visible_.lower_bound(start + size);
  if (after != host_visible_.begin() && std::prev(after)->second > start) return nullptr;
  ++foreign_;
  return &adopt(start, reinterpret_cast<std::byte*>(start), size, Allocation::Kind::kPinned,
                device);
}

void DeviceMemory::release(Allocation& allocation) {
  if (allocation.host_visible()) host_visible_.erase(allocation.address);
  if (allocation.kind == Allocation::Kind::kPinned) --pinned_count_;
  if (is_in_arena(allocation.address)) {
    arena_for(allocation.kind).release(allocation.address);
    arena_bytes_ -= allocation.size;
  } else if (allocation.host_visible()) {
    --foreign_;
  }
  space_.release(allocation);
}

}  // namespace gridlock::device
