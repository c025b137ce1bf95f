// Reserved ranges of addresses, and the memory that is mapped into them. While memory is mapped,
// its bytes lie in the range, so a kernel reads across two mappings as it does within one.
#pragma once

#include <map>
#include <memory>
#include <span>

#include "api/cuda/context.h"

namespace gridlock::cuda {

inline constexpr std::size_t kMappingGranularity = 2 << 20;

struct PhysicalMemory {
  PhysicalMemory(Driver& driver, std::size_t bytes, const CUmemAllocationProp& properties);
  PhysicalMemory(const PhysicalMemory&) = delete;
  PhysicalMemory& operator=(const PhysicalMemory&) = delete;
  ~PhysicalMemory();

  Driver& driver;
  CUmemAllocationProp properties;
  memory::Allocation* storage;  // has the bytes while they are not mapped
  PhysicalMemory* handle = nullptr;
  unsigned references = 1;  // the program's
  bool is_mapped = false;
  bool was_saved = false;
};

struct Mapping {
  std::size_t bytes = 0;
  std::shared_ptr<PhysicalMemory> memory{};
  std::uint32_t readers = 0;  // a bit for each device
  std::uint32_t writers = 0;
};

struct Reservation {
  memory::Allocation& range;  // has some bytes more, for the alignment
  std::size_t bytes;
  std::map<Address, Mapping> mappings{};
};

Address reserve_addresses(Driver& driver, std::size_t bytes, std::size_t alignment);
void free_addresses(Driver& driver, Address address, std::size_t bytes);

CUmemGenericAllocationHandle create_memory(Driver& driver, std::size_t bytes,
                                           const CUmemAllocationProp& properties);
const std::shared_ptr<PhysicalMemory>& memory_of(const Driver& driver,
                                                 CUmemGenericAllocationHandle handle);
CUmemGenericAllocationHandle retain_memory_at(Driver& driver, Address address);
// It lasts while it is mapped.
void release_memory(Driver& driver, CUmemGenericAllocationHandle handle);

void map_memory(Driver& driver, Address address, std::size_t bytes,
                CUmemGenericAllocationHandle handle);
// Waits for nothing, so work that may still use the range races with it.
void unmap_memory(Driver& driver, Address address, std::size_t bytes);
void set_access(Driver& driver, Address address, std::size_t bytes,
                std::span<const CUmemAccessDesc> rights);
CUmemAccess_flags access_at(Driver& driver, Address address, const CUmemLocation& location);

// The mapping that holds this byte, with its address; or null.
const std::pair<const Address, Mapping>* find_mapping(const Driver& driver, Address address);

}  // namespace gridlock::cuda
