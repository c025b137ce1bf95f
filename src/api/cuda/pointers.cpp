#include "api/cuda/pointers.h"

#include "api/cuda/memory.h"
#include "api/cuda/virtual_memory.h"
#include "base/unsupported.h"

namespace gridlock::cuda {

using Kind = memory::Allocation::Kind;

std::optional<PointerInfo> describe_pointer(const Driver& driver, Address address) {
  const memory::Allocation* const allocation = driver.platform.find(address);
  if (allocation == nullptr || allocation->kind == Kind::kDescriptor) return std::nullopt;
  if (allocation->kind != Kind::kReserved)
    return PointerInfo{allocation->address, allocation->size, allocation->device, allocation};
  const auto* const found = find_mapping(driver, address);
  if (found == nullptr) return std::nullopt;
  const auto& [start, mapping] = *found;
  return PointerInfo{start, mapping.bytes, mapping.memory->storage->device, allocation};
}

bool write_pointer_attribute(Driver& driver, Address address, CUpointer_attribute attribute,
                             void* value) {
  const std::optional<PointerInfo> found = describe_pointer(driver, address);
  const PointerInfo info = found.value_or(PointerInfo{});
  const Kind kind = found ? info.allocation->kind : Kind::kDevice;
  const auto write = [&]<class T>(T known, bool exists = true) {
    exists = exists && found;
    pointee(static_cast<T*>(value)) = exists ? known : T{};
    return exists;
  };
  switch (attribute) {
    case CU_POINTER_ATTRIBUTE_CONTEXT: {
      const Buffer* const buffer = find_buffer(driver, info.start);
      if (buffer != nullptr) return write(buffer->context->handle);
      const auto primary = driver.primary_contexts.find(static_cast<int>(info.device));
      return write(primary != driver.primary_contexts.end() ? primary->second->handle : nullptr);
    }
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
      return write(unsigned{kind == Kind::kPinned ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE});
    case CU_POINTER_ATTRIBUTE_HOST_POINTER:
      return write(address, kind == Kind::kPinned || kind == Kind::kManaged);
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER:
      return write(address);
    case CU_POINTER_ATTRIBUTE_IS_MANAGED:
      return write(kind == Kind::kManaged ? 1U : 0U);
    case CU_POINTER_ATTRIBUTE_MAPPED:
      return write(1U);
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
      if (!found) pointee(static_cast<int*>(value)) = CU_DEVICE_INVALID;
      return found && write(info.device);
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
      return write(info.start);
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
      return write(info.bytes);
    default:
      throw Unsupported("the pointer attribute " + std::to_string(attribute) + " is not supported");
  }
}

}  // namespace gridlock::cuda
