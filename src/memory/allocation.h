#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "base/pages.h"
#include "memory/defined_bytes.h"
#include "memory/range.h"
#include "report/finding.h"

namespace gridlock::memory {

using Address = std::uint64_t;

// Finds a line of host code. It is called only for a finding, because debug information is slow.
using HostLine = std::function<Location()>;

// A range of memory with exact bounds, its backing and its device. An AddressSpace maps it.
struct Allocation {
  enum class Kind : std::uint8_t {
    kDevice,    // cudaMalloc, an OpenCL buffer
    kVariable,  // __device__, __constant__
    kHeap,      // malloc in a kernel
    kManaged,
    kPinned,      // registered host memory too
    kShared,      // one array of one block; in no address space
    kReserved,    // cuMemAddressReserve
    kDescriptor,  // an object of an API that kernels use, such as a texture; its handle points here
  };
  // What a kernel may not do with it: by OpenCL's flags and maps, or for a CUDA graph's free.
  enum class Restriction : std::uint8_t {
    kNone,
    kReadOnly,
    kWriteOnly,
    kMappedForReading,
    kMapped,
    kFreedByGraph,  // it keeps its address, for the graph's next launch
    kGranted,       // only what `grants` allows
  };

  // Bytes of a reserved range that have memory, and a bit for each device that may use them.
  struct Grant {
    Range bytes;
    std::uint32_t readers = 0;
    std::uint32_t writers = 0;
  };

  std::uint32_t id = 0;      // dense; reused only with the record, long after a free
  std::uint32_t device = 0;  // the ordinal
  Kind kind = Kind::kDevice;
  Restriction restriction = Restriction::kNone;
  bool freed = false;
  bool is_pooled = false;   // so that enabling peer access doesn't open it
  std::uint32_t peers = 0;  // a bit for each other device that it is open to in any case
  Address address = 0;      // where it is, or was last, mapped
  std::uint64_t size = 0;
  std::byte* data = nullptr;  // valid up to the end of the last aligned word; null once freed
  DefinedBytes defined;
  std::string name;                // a variable's, demangled; else empty
  std::uint32_t element_size = 0;  // 0 if unknown
  HostLine allocated_at;
  HostLine freed_at;
  HostLine freed_by_graph_at;
  // A view has addresses and bounds of its own, but its bytes are those of `parent` from `origin`.
  Allocation* parent = nullptr;
  std::uint64_t origin = 0;
  std::vector<Grant> grants;  // rising; neighbours differ in their rights

  Pages saved_in;  // for UndoLog: by page, the round that last saved it
  Pages storage;   // owns `data`, unless the memory was adopted

  bool host_visible() const { return kind == Kind::kManaged || kind == Kind::kPinned; }
  // The grant that holds this byte, or null.
  const Grant* grant_at(std::uint64_t offset) const {
    const auto found = std::ranges::partition_point(
        grants, [&](const Grant& grant) { return grant.bytes.end <= offset; });
    return found != grants.end() && found->bytes.begin <= offset ? &*found : nullptr;
  }
  const HostLine& last_freed_at() const { return freed ? freed_at : freed_by_graph_at; }
};

}  // namespace gridlock::memory
