// Buffers live in the device's memory, as on a separate card: the host's copy is current only
// while a buffer is mapped.
#pragma once

#include <cstddef>
#include <vector>

#include "api/opencl/queue.h"
#include "base/pages.h"
#include "memory/allocation.h"

namespace gridlock::opencl {

// Bytes of a buffer that is no sub-buffer.
struct Region {
  size_t offset = 0;
  size_t size = 0;

  bool overlaps(const Region& other) const {
    return offset < other.offset + other.size && other.offset < offset + size;
  }
};

struct Mapping {
  cl_mem buffer;
  Region of_buffer;  // kernels must keep off all of it, however little is mapped
  Region mapped;     // from its first byte to its last
  bool writes;
  device::Place rows;  // for their pitches: a region of an image has gaps
  device::Extent extent;

  bool holds_some_of(const Region& bytes) const;
};

// What a buffer shares with its sub-buffers.
struct Storage {
  ~Storage();

  memory::Address address = 0;
  memory::Allocation* allocation = nullptr;  // null if the memory is from clSVMAlloc
  std::byte* host_copy = nullptr;            // the host's own, or `mirror` once it is needed
  std::shared_ptr<Pages> mirror;
  std::vector<Mapping> mappings;
};

// Also the bytes of an image.
class Buffer : public ObjectOf<cl_mem, CL_INVALID_MEM_OBJECT> {
 public:
  ~Buffer() override;

  // Each gives it its bytes and its flags, or throws Error.
  void allocate(cl_mem_flags wanted, size_t size, void* host);
  void share(const std::shared_ptr<Buffer>& whole, cl_mem_flags wanted, const Region& part);

  memory::Address address() const { return storage->address + region.offset; }
  // A sub-buffer has addresses of its own in kernels, so that each argument keeps to its bounds.
  memory::Address address_in_kernels();
  bool has(cl_mem_flags any) const { return (flags & any) != 0; }

  bool contains(size_t offset, size_t size) const {
    return offset <= region.size && size <= region.size - offset;
  }
  void require_inside(size_t offset, size_t size) const;  // for an access
  void require_host_access(bool reads, bool writes) const;
  // For a command that reads or writes the bytes. False if a map forbids that, which is a finding;
  // the command still runs, as it would on a GPU.
  bool check_unmapped(const Region& bytes, bool writes) const;

  // Its host memory and its callbacks wait for this work.
  void used_by(const device::Event& work);

  std::shared_ptr<Context> context;
  cl_mem_object_type type = CL_MEM_OBJECT_BUFFER;
  std::shared_ptr<Buffer> parent;
  std::shared_ptr<Storage> storage;
  Region region;
  cl_mem_flags flags = 0;
  std::vector<cl_mem_properties> properties;
  Farewells farewells;

 private:
  void forget_ended_uses();

  std::vector<device::Event> uses_;
  memory::Allocation* view_ = nullptr;  // a sub-buffer's, once a kernel needs it
};

// The buffer or image, if it belongs with the queue.
std::shared_ptr<Buffer> get_memory(cl_mem handle, const Submission& submission);
// Likewise, but no image.
std::shared_ptr<Buffer> get_buffer(cl_mem handle, const Submission& submission);

// The allocation of clSVMAlloc that holds this byte, or null.
memory::Allocation* find_shared_memory(const void* pointer);

}  // namespace gridlock::opencl
