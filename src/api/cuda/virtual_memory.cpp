#include "api/cuda/virtual_memory.h"

#include <algorithm>
#include <bit>
#include <iterator>
#include <ranges>

#include "api/common/call.h"
#include "api/cuda/memory.h"
#include "base/unsupported.h"

namespace gridlock::cuda {
namespace {

using memory::Allocation;
using Mappings = std::ranges::subrange<std::map<Address, Mapping>::iterator>;

void require_granular(std::size_t bytes) {
  require(bytes != 0 && bytes % kMappingGranularity == 0,
          "the size is no multiple of the granularity, which is 2 MiB");
}

Reservation* find_reservation(const Driver& driver, Address address, std::size_t bytes) {
  const auto after = driver.reservations.upper_bound(address);
  if (after == driver.reservations.begin()) return nullptr;
  const auto& [start, reservation] = *std::prev(after);
  const bool holds = bytes <= reservation->bytes && address - start <= reservation->bytes - bytes;
  return holds ? reservation.get() : nullptr;
}

Reservation& reservation_of(const Driver& driver, Address address, std::size_t bytes) {
  Reservation* const reservation = find_reservation(driver, address, bytes);
  require(reservation != nullptr, "the range is not within one that was reserved");
  return *reservation;
}

Mappings whole_mappings(Reservation& reservation, Address address, std::size_t bytes) {
  const Mappings mappings(reservation.mappings.lower_bound(address),
                          reservation.mappings.lower_bound(address + bytes));
  Address covered = address;
  for (const auto& [start, mapping] : mappings) {
    if (start == covered) covered += mapping.bytes;
  }
  require(bytes != 0 && covered == address + bytes, "the range does not consist of whole mappings");
  return mappings;
}

void update_grants(Driver& driver, const Reservation& reservation) {
  std::vector<Allocation::Grant> grants;
  for (const auto& [start, mapping] : reservation.mappings) {
    const std::uint64_t begin = start - reservation.range.address;
    if (grants.empty() || grants.back().bytes.end != begin ||
        grants.back().readers != mapping.readers || grants.back().writers != mapping.writers) {
      grants.push_back({{begin, begin}, mapping.readers, mapping.writers});
    }
    grants.back().bytes.end += mapping.bytes;
  }
  driver.platform.change_memory([&] { reservation.range.grants = std::move(grants); });
}

void move_bytes(Driver& driver, Address to, Address from, std::size_t bytes) {
  driver.platform.initialize(api::command(device::Copy{{to}, {from}, {bytes}}));
}

const Mapping& mapping_at(const Driver& driver, Address address) {
  const auto* const found = find_mapping(driver, address);
  require(found != nullptr, "no memory is mapped there");
  return found->second;
}

}  // namespace

PhysicalMemory::PhysicalMemory(Driver& driver, std::size_t bytes,
                               const CUmemAllocationProp& properties)
    : driver(driver),
      properties(properties),
      storage(driver.platform.allocate(bytes, Allocation::Kind::kDevice, api::Call::line(),
                                       device_in(driver, properties.location))) {
  if (storage == nullptr) fail(CUDA_ERROR_OUT_OF_MEMORY, "the device has no room for that");
}

PhysicalMemory::~PhysicalMemory() { driver.platform.release(*storage, api::Call::line()); }

Address reserve_addresses(Driver& driver, std::size_t bytes, std::size_t alignment) {
  require_granular(bytes);
  require(alignment == 0 || std::has_single_bit(alignment), "the alignment is no power of two");
  alignment = std::max(alignment, kMappingGranularity);
  Allocation* const range = driver.platform.allocate(
      std::max(bytes, bytes + alignment), Allocation::Kind::kReserved, api::Call::line());
  if (range == nullptr) fail(CUDA_ERROR_OUT_OF_MEMORY, "there is no free range of that size");
  range->restriction = Allocation::Restriction::kGranted;
  const Address address = round_up(range->address, alignment);
  driver.reservations[address] = std::make_shared<Reservation>(Reservation{*range, bytes});
  return address;
}

void free_addresses(Driver& driver, Address address, std::size_t bytes) {
  const Reservation& reservation = reservation_of(driver, address, bytes);
  require(reservation.bytes == bytes, "the range is only a part of the one that was reserved");
  require(reservation.mappings.empty(), "memory is still mapped there");
  driver.platform.release(reservation.range, api::Call::line());
  driver.reservations.erase(address);
}

CUmemGenericAllocationHandle create_memory(Driver& driver, std::size_t bytes,
                                           const CUmemAllocationProp& properties) {
  require_granular(bytes);
  require(properties.type == CU_MEM_ALLOCATION_TYPE_PINNED, "there is no such type of memory");
  const auto memory = std::make_shared<PhysicalMemory>(driver, bytes, properties);
  return address_of(memory->handle = driver.physical_memory.add(memory));
}

const std::shared_ptr<PhysicalMemory>& memory_of(const Driver& driver,
                                                 CUmemGenericAllocationHandle handle) {
  return driver.physical_memory.share(static_cast<PhysicalMemory*>(pointer_to(handle)));
}

CUmemGenericAllocationHandle retain_memory_at(Driver& driver, Address address) {
  const std::shared_ptr<PhysicalMemory>& memory = mapping_at(driver, address).memory;
  ++memory->references;
  return address_of(memory->handle);
}

void release_memory(Driver& driver, CUmemGenericAllocationHandle handle) {
  PhysicalMemory& memory = *memory_of(driver, handle);
  require(memory.references > 0, "the memory was released more often than retained");
  if (--memory.references == 0 && !memory.is_mapped) driver.physical_memory.remove(memory.handle);
}

void map_memory(Driver& driver, Address address, std::size_t bytes,
                CUmemGenericAllocationHandle handle) {
  const std::shared_ptr<PhysicalMemory>& memory = memory_of(driver, handle);
  require_granular(bytes);
  require(address % kMappingGranularity == 0, "the address is not aligned to the granularity");
  if (bytes > memory->storage->size)
    fail(CUDA_ERROR_NOT_SUPPORTED, "the range is larger than the memory");
  Reservation& reservation = reservation_of(driver, address, bytes);
  const auto next = reservation.mappings.lower_bound(address);
  require(find_mapping(driver, address) == nullptr &&
              (next == reservation.mappings.end() || next->first >= address + bytes),
          "memory is mapped there already");
  if (memory->is_mapped)
    throw Unsupported("mapping memory at two addresses at once is not supported");
  memory->is_mapped = true;
  reservation.mappings[address] = {bytes, memory};
  driver.platform.change_memory(
      [&] { reservation.range.defined.undefine(address - reservation.range.address, bytes); });
  if (memory->was_saved) move_bytes(driver, address, memory->storage->address, bytes);
  update_grants(driver, reservation);
}

void unmap_memory(Driver& driver, Address address, std::size_t bytes) {
  whole_mappings(reservation_of(driver, address, bytes), address, bytes);
  const device::Event unmapped =
      driver.platform.free_at_once(api::command(device::Unmap{address, bytes}));
  {
    const api::Unlocked unlocked;
    driver.platform.run_through(unmapped);
  }
  Reservation& reservation = reservation_of(driver, address, bytes);
  const Mappings mappings = whole_mappings(reservation, address, bytes);
  for (const auto& [start, mapping] : mappings) {
    PhysicalMemory& memory = *mapping.memory;
    memory.is_mapped = false;
    memory.was_saved = memory.references > 0;
    if (memory.was_saved) {
      move_bytes(driver, memory.storage->address, start, mapping.bytes);
    } else {
      driver.physical_memory.remove(memory.handle);
    }
  }
  reservation.mappings.erase(mappings.begin(), mappings.end());
  update_grants(driver, reservation);
  reservation.range.storage.discard(address - reservation.range.address, bytes);
}

void set_access(Driver& driver, Address address, std::size_t bytes,
                std::span<const CUmemAccessDesc> rights) {
  Reservation& reservation = reservation_of(driver, address, bytes);
  const Mappings mappings = whole_mappings(reservation, address, bytes);
  for (const CUmemAccessDesc& right : rights) device_in(driver, right.location);
  for (const CUmemAccessDesc& right : rights) {
    const std::uint32_t bit = 1U << right.location.id;
    const bool writes = right.flags == CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
    const bool reads = writes || right.flags == CU_MEM_ACCESS_FLAGS_PROT_READ;
    for (auto& [start, mapping] : mappings) {
      mapping.readers = (mapping.readers & ~bit) | (reads ? bit : 0);
      mapping.writers = (mapping.writers & ~bit) | (writes ? bit : 0);
    }
  }
  update_grants(driver, reservation);
}

CUmemAccess_flags access_at(Driver& driver, Address address, const CUmemLocation& location) {
  const Mapping& mapping = mapping_at(driver, address);
  const std::uint32_t bit = 1U << device_in(driver, location);
  return (mapping.writers & bit) != 0   ? CU_MEM_ACCESS_FLAGS_PROT_READWRITE
         : (mapping.readers & bit) != 0 ? CU_MEM_ACCESS_FLAGS_PROT_READ
                                        : CU_MEM_ACCESS_FLAGS_PROT_NONE;
}

const std::pair<const Address, Mapping>* find_mapping(const Driver& driver, Address address) {
  const Reservation* const reservation = find_reservation(driver, address, 1);
  if (reservation == nullptr) return nullptr;
  const auto after = reservation->mappings.upper_bound(address);
  if (after == reservation->mappings.begin()) return nullptr;
  const auto& found = *std::prev(after);
  return address - found.first < found.second.bytes ? &found : nullptr;
}

}  // namespace gridlock::cuda
