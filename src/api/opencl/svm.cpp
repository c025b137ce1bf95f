// Shared virtual memory is the device's managed memory. The host can always reach it, so maps are
// only markers; the device itself finds the host's accesses that race with a kernel.
#include <bit>

#include "api/common/process.h"
#include "api/opencl/buffer.h"
#include "api/opencl/entry.h"
#include "api/opencl/platform.h"
#include "api/opencl/transfers.h"
#include "host/stack.h"

namespace gridlock::opencl {
namespace {

using Misuse = api::Harm::Memory;

bool is_dangling(const void* pointer) {
  return api::platform().is_device_address(address_of(pointer)) &&
         api::platform().find(address_of(pointer)) == nullptr;
}

// Other pointers are to the host's own memory, whose end is unknown.
void require_range(const void* start, size_t size) {
  require(start != nullptr, CL_INVALID_VALUE, "a pointer is null");
  if (size != 0 && is_dangling(start)) {
    const memory::HostLine freed_at = api::platform().freed_at(address_of(start));
    throw Error{.code = CL_INVALID_VALUE,
                .reason = "a pointer is to freed memory, or outside its allocation",
                .harm = {freed_at ? Misuse::kUseAfterFree : Misuse::kOverrun, freed_at}};
  }
  const memory::Allocation* shared = find_shared_memory(start);
  require(shared == nullptr || size <= shared->address + shared->size - address_of(start),
          CL_INVALID_VALUE, "the region reaches past the end of its allocation", Misuse::kOverrun);
}

void* allocate(cl_context context, cl_svm_mem_flags flags, size_t size, cl_uint alignment) {
  constexpr cl_svm_mem_flags kAccess = CL_MEM_READ_WRITE | CL_MEM_WRITE_ONLY | CL_MEM_READ_ONLY;
  get<Context>(context);
  require((flags & ~(kAccess | CL_MEM_SVM_FINE_GRAIN_BUFFER)) == 0 &&
              std::popcount(flags & kAccess) <= 1,
          CL_INVALID_VALUE, "the device does not offer these flags");
  require(size > 0 && size <= kMaxBufferBytes, CL_INVALID_BUFFER_SIZE, "the size is out of range");
  require(std::popcount(alignment) <= 1 && alignment <= kLargestTypeBytes, CL_INVALID_VALUE,
          "the device does not offer this alignment");
  const memory::Allocation* allocation =
      api::platform().allocate(size, memory::Allocation::Kind::kManaged, host::capture_line());
  return allocation != nullptr ? reinterpret_cast<void*>(allocation->address) : nullptr;
}

void release_shared(std::string_view call, void* pointer, memory::HostLine at) {
  if (is_dangling(pointer)) {
    return api::call_did_harm(call, "", "the pointer is to no live allocation", at,
                              {Misuse::kDoubleFree, api::platform().freed_at(address_of(pointer))});
  }
  memory::Allocation* shared = find_shared_memory(pointer);
  if (shared != nullptr && shared->address == address_of(pointer)) {
    api::platform().release(*shared, std::move(at));
  }
}

void free_now(cl_context context, void* pointer) {
  get<Context>(context);
  release_shared("clSVMFree", pointer, host::capture_line());
}

void enqueue_free(cl_command_queue queue, cl_uint pointer_count, void** pointers,
                  void (*free_all)(cl_command_queue, cl_uint, void**, void*), void* user_data,
                  cl_uint count, const cl_event* list, cl_event* event) {
  Submission submission(queue, count, list, event);
  require_list(pointer_count, pointers, CL_INVALID_VALUE);
  auto function = [=, kept = std::vector(pointers, pointers + pointer_count),
                   at = host::capture_line()]() mutable {
    if (free_all != nullptr) return free_all(queue, pointer_count, kept.data(), user_data);
    for (void* pointer : kept) release_shared("clEnqueueSVMFree", pointer, at);
  };
  submission.submit(
      CL_COMMAND_SVM_FREE,
      device::HostFunction{std::move(function), {free_all != nullptr, free_all != nullptr}});
}

void enqueue_svm_copy(cl_command_queue queue, cl_bool blocks, void* to, const void* from,
                      size_t size, cl_uint count, const cl_event* list, cl_event* event) {
  Submission submission(queue, count, list, event);
  require_range(to, size);
  require_range(from, size);
  const device::Copy copy{.to = {address_of(to)},
                          .from = {address_of(from)},
                          .extent = {size},
                          .borrows_pageable = blocks == CL_FALSE};
  require_apart(copy);
  submission.submit(CL_COMMAND_SVM_MEMCPY, copy);
  if (blocks) submission.wait();
}

void enqueue_svm_fill(cl_command_queue queue, void* to, const void* pattern, size_t pattern_size,
                      size_t size, cl_uint count, const cl_event* list, cl_event* event) {
  Submission submission(queue, count, list, event);
  require_range(to, size);
  submission.submit(CL_COMMAND_SVM_MEMFILL, make_fill(address_of(to), size, pattern, pattern_size));
}

void enqueue_svm_map(cl_command_queue queue, cl_bool blocks, cl_map_flags flags, void* start,
                     size_t size, cl_uint count, const cl_event* list, cl_event* event) {
  Submission submission(queue, count, list, event);
  require_map_flags(flags);
  require(size > 0, CL_INVALID_VALUE, "the size is zero");
  require_range(start, size);
  submission.submit(CL_COMMAND_SVM_MAP, device::Marker{});
  if (blocks) submission.wait();
}

void enqueue_svm_unmap(cl_command_queue queue, void* start, cl_uint count, const cl_event* list,
                       cl_event* event) {
  Submission submission(queue, count, list, event);
  require_range(start, 0);
  submission.submit(CL_COMMAND_SVM_UNMAP, device::Marker{});
}

void enqueue_svm_migrate(cl_command_queue queue, cl_uint pointer_count, const void** pointers,
                         const size_t* sizes, cl_mem_migration_flags flags, cl_uint count,
                         const cl_event* list, cl_event* event) {
  Submission submission(queue, count, list, event);
  require(pointer_count > 0 && pointers != nullptr, CL_INVALID_VALUE, "there are no pointers");
  require_migration_flags(flags);
  for (cl_uint i = 0; i < pointer_count; ++i) require_range(pointers[i], sizes ? sizes[i] : 0);
  submission.submit(CL_COMMAND_SVM_MIGRATE_MEM, device::Marker{});
}

}  // namespace

void bind_svm(cl_icd_dispatch& table) {
  // These two have no way to give a code.
  table.clSVMAlloc = [](cl_context context, cl_svm_mem_flags flags, size_t size,
                        cl_uint alignment) {
    return Entry<"clSVMAlloc", allocate>::call(context, flags, size, alignment, nullptr);
  };
  table.clSVMFree = [](cl_context context, void* pointer) {
    Entry<"clSVMFree", free_now>::call(context, pointer);
  };
  GRIDLOCK_BIND(table, clEnqueueSVMFree, enqueue_free);
  GRIDLOCK_BIND(table, clEnqueueSVMMemcpy, enqueue_svm_copy);
  GRIDLOCK_BIND(table, clEnqueueSVMMemFill, enqueue_svm_fill);
  GRIDLOCK_BIND(table, clEnqueueSVMMap, enqueue_svm_map);
  GRIDLOCK_BIND(table, clEnqueueSVMUnmap, enqueue_svm_unmap);
  GRIDLOCK_BIND(table, clEnqueueSVMMigrateMem, enqueue_svm_migrate);
}

}  // namespace gridlock::opencl
