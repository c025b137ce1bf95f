#include "api/opencl/buffer.h"

#include <bit>
#include <unordered_set>

#include "api/common/process.h"
#include "api/opencl/entry.h"
#include "api/opencl/platform.h"
#include "host/stack.h"

namespace gridlock::opencl {
namespace {

constexpr cl_mem_flags kKernelAccess = CL_MEM_READ_WRITE | CL_MEM_WRITE_ONLY | CL_MEM_READ_ONLY;
constexpr cl_mem_flags kHostAccess =
    CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS;
constexpr cl_mem_flags kFromHost = CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR;
constexpr cl_mem_flags kPlacement = kFromHost | CL_MEM_ALLOC_HOST_PTR;
constexpr const char* kPastTheEnd = "the region reaches past the end of the buffer";

// Handles are never reused. Never destroyed: hosts release their objects in static destructors.
std::unordered_set<cl_mem>& released_handles() {
  static auto* const handles = new std::unordered_set<cl_mem>;
  return *handles;
}

void require_flags(cl_mem_flags flags, cl_mem_flags allowed) {
  require((flags & ~allowed) == 0, CL_INVALID_VALUE, "a flag is unknown, or not allowed here");
  const bool uses = (flags & CL_MEM_USE_HOST_PTR) != 0;
  require(std::popcount(flags & kKernelAccess) <= 1 && std::popcount(flags & kHostAccess) <= 1 &&
              (!uses || (flags & kPlacement) == CL_MEM_USE_HOST_PTR),
          CL_INVALID_VALUE, "the flags exclude each other");
}

std::shared_ptr<Storage> make_storage(cl_mem_flags flags, size_t size, void* host) {
  auto storage = std::make_shared<Storage>();
  const auto host_address = reinterpret_cast<memory::Address>(host);
  if ((flags & CL_MEM_USE_HOST_PTR) != 0) {
    storage->host_copy = static_cast<std::byte*>(host);
    if (const memory::Allocation* shared = find_shared_memory(host)) {
      require(size <= shared->address + shared->size - host_address, CL_INVALID_BUFFER_SIZE,
              "the buffer is larger than the shared memory under it");
      storage->address = host_address;
      return storage;
    }
  }
  storage->allocation =
      api::platform().allocate(size, memory::Allocation::Kind::kDevice, host::capture_line());
  require(storage->allocation != nullptr, CL_MEM_OBJECT_ALLOCATION_FAILURE,
          "the device has no memory left");
  storage->address = storage->allocation->address;
  if (host != nullptr) {
    api::platform().initialize({device::Copy{{storage->address}, {host_address}, {size}}});
  }
  return storage;
}

cl_mem create_buffer_with_properties(cl_context context, const cl_mem_properties* properties,
                                     cl_mem_flags flags, size_t size, void* host) {
  const auto buffer = std::make_shared<Buffer>();
  buffer->context = get<Context>(context);
  require(properties == nullptr || *properties == 0, CL_INVALID_PROPERTY, "a property is unknown");
  buffer->allocate(flags, size, host);
  buffer->properties = copy_properties(properties);
  return buffer->hand_out();
}

cl_mem create_buffer(cl_context context, cl_mem_flags flags, size_t size, void* host) {
  return create_buffer_with_properties(context, nullptr, flags, size, host);
}

// A sub-buffer may allow less than its parent, and otherwise allows the same.
cl_mem_flags inherit_flags(cl_mem_flags flags, const Buffer& parent) {
  require_flags(flags, kKernelAccess | kHostAccess);
  for (const cl_mem_flags kind : {kKernelAccess, kHostAccess}) {
    const cl_mem_flags own = flags & kind, parents = parent.flags & kind;
    if (own == 0) flags |= parents;
    require(own == 0 || own == parents || own == CL_MEM_HOST_NO_ACCESS || parents == 0 ||
                parents == CL_MEM_READ_WRITE,
            CL_INVALID_VALUE, "the flags allow what the parent's forbid");
  }
  return flags | (parent.flags & kPlacement);
}

cl_mem create_sub_buffer(cl_mem handle, cl_mem_flags flags, cl_buffer_create_type type,
                         const void* description) {
  const auto parent = get<Buffer>(handle);
  require(parent->parent == nullptr && parent->type == CL_MEM_OBJECT_BUFFER, CL_INVALID_MEM_OBJECT,
          "that is an image, or a sub-buffer itself");
  require(type == CL_BUFFER_CREATE_TYPE_REGION && description != nullptr, CL_INVALID_VALUE,
          "a sub-buffer needs a region");
  const auto [origin, size] = *static_cast<const cl_buffer_region*>(description);
  require(size > 0, CL_INVALID_BUFFER_SIZE, "the size is zero");
  require(parent->contains(origin, size), CL_INVALID_VALUE, kPastTheEnd);
  require(origin % kLargestTypeBytes == 0, CL_MISALIGNED_SUB_BUFFER_OFFSET,
          "the origin is not aligned to CL_DEVICE_MEM_BASE_ADDR_ALIGN");

  const auto buffer = std::make_shared<Buffer>();
  buffer->context = parent->context;
  buffer->share(parent, flags, {origin, size});
  return buffer->hand_out();
}

void release_buffer(cl_mem handle) {
  const auto buffer = std::dynamic_pointer_cast<Buffer>(Object::find(handle));
  require(buffer ? buffer->references() > 0 : !released_handles().contains(handle),
          CL_INVALID_MEM_OBJECT, "the buffer was released more often than retained",
          api::Harm::Memory::kDoubleFree);
  release<Buffer>(handle);
}

void get_buffer_info(cl_mem handle, cl_mem_info what, size_t room, void* place, size_t* size) {
  const auto buffer = get<Buffer>(handle);
  const Storage& storage = *buffer->storage;
  const Answer answer{room, place, size};
  switch (what) {
    case CL_MEM_TYPE:
      return answer.value<cl_mem_object_type>(buffer->type);
    case CL_MEM_FLAGS:
      return answer.value<cl_mem_flags>(buffer->flags);
    case CL_MEM_SIZE:
      return answer.value<size_t>(buffer->region.size);
    case CL_MEM_OFFSET:
      return answer.value<size_t>(buffer->type == CL_MEM_OBJECT_BUFFER ? buffer->region.offset : 0);
    case CL_MEM_HOST_PTR:
      return answer.value<void*>(
          buffer->has(CL_MEM_USE_HOST_PTR) ? storage.host_copy + buffer->region.offset : nullptr);
    case CL_MEM_MAP_COUNT:
      return answer.value<cl_uint>(std::ranges::count(storage.mappings, handle, &Mapping::buffer));
    case CL_MEM_REFERENCE_COUNT:
      return answer.value<cl_uint>(buffer->references());
    case CL_MEM_CONTEXT:
      return answer.value<cl_context>(buffer->context->handle());
    case CL_MEM_ASSOCIATED_MEMOBJECT:
      return answer.value<cl_mem>(buffer->parent ? buffer->parent->handle() : nullptr);
    case CL_MEM_USES_SVM_POINTER:
      return answer.value<cl_bool>(storage.allocation == nullptr);
    case CL_MEM_PROPERTIES:
      return answer.list<cl_mem_properties>(buffer->properties);
    default:
      Answer::unknown();
  }
}

void set_destructor_callback(cl_mem handle, void (*notify)(cl_mem, void*), void* user_data) {
  const auto buffer = get<Buffer>(handle);
  require(notify != nullptr, CL_INVALID_VALUE, "the callback is null");
  buffer->farewells.emplace_back([=] { notify(handle, user_data); });
}

}  // namespace

bool Mapping::holds_some_of(const Region& bytes) const {
  if (!mapped.overlaps(bytes)) return false;
  // In each slice, only the first row that ends after the bytes begin can be the one.
  for (size_t z = 0; z < extent.depth; ++z) {
    const size_t first = mapped.offset + z * rows.slice_pitch, end = first + extent.width;
    const size_t y =
        bytes.offset < end ? 0 : (bytes.offset - end) / std::max<size_t>(rows.row_pitch, 1) + 1;
    if (y < extent.height && bytes.overlaps({first + y * rows.row_pitch, extent.width}))
      return true;
  }
  return false;
}

Storage::~Storage() {
  if (allocation != nullptr) api::platform().release(*allocation, host::capture_line());
}

Buffer::~Buffer() {
  if (storage == nullptr) return;
  released_handles().insert(handle());
  if (view_ != nullptr) api::platform().release(*view_, host::capture_line());
  std::erase_if(storage->mappings, [&](const Mapping& map) { return map.buffer == handle(); });
  if (farewells.empty() && storage->mirror == nullptr) return;
  forget_ended_uses();
  if (uses_.empty()) {
    call_all(farewells);
  } else {
    const bool runs_program = !farewells.empty();
    call_after(uses_, {[farewells = farewells, kept = storage->mirror] { call_all(farewells); },
                       {.may_signal = runs_program, .may_wait = runs_program}});
  }
}

void Buffer::allocate(cl_mem_flags wanted, size_t size, void* host) {
  require_flags(wanted, kKernelAccess | kHostAccess | kPlacement);
  require(size > 0 && size <= kMaxBufferBytes, CL_INVALID_BUFFER_SIZE,
          "the size is zero, or above CL_DEVICE_MAX_MEM_ALLOC_SIZE");
  require((host != nullptr) == ((wanted & kFromHost) != 0), CL_INVALID_HOST_PTR,
          "the host pointer and the flags disagree");
  storage = make_storage(wanted, size, host);
  region = {0, size};
  flags = wanted == 0 ? CL_MEM_READ_WRITE : wanted;
}

void Buffer::share(const std::shared_ptr<Buffer>& whole, cl_mem_flags wanted, const Region& part) {
  flags = inherit_flags(wanted, *whole);
  parent = whole;
  storage = whole->storage;
  region = {whole->region.offset + part.offset, part.size};
}

memory::Address Buffer::address_in_kernels() {
  if (parent == nullptr || storage->allocation == nullptr) return address();
  if (view_ == nullptr) {
    view_ = api::platform().view(*storage->allocation, region.offset, region.size);
  }
  if (view_ == nullptr) throw Unsupported("no device address is left for one more sub-buffer");
  return view_->address;
}

void Buffer::require_inside(size_t offset, size_t size) const {
  require(contains(offset, size), CL_INVALID_VALUE, kPastTheEnd, api::Harm::Memory::kOverrun);
}

void Buffer::require_host_access(bool reads, bool writes) const {
  require(!reads || !has(CL_MEM_HOST_NO_ACCESS | CL_MEM_HOST_WRITE_ONLY), CL_INVALID_OPERATION,
          "the buffer's flags forbid the host to read it");
  require(!writes || !has(CL_MEM_HOST_NO_ACCESS | CL_MEM_HOST_READ_ONLY), CL_INVALID_OPERATION,
          "the buffer's flags forbid the host to write it");
}

// An unmap that is enqueued later can come first only with the help of a user event.
bool Buffer::check_unmapped(const Region& bytes, bool writes) const {
  if (context->open_user_events > 0 || bytes.size == 0) return true;
  for (const Mapping& mapping : storage->mappings) {
    if (!(writes || mapping.writes) ||
        !mapping.holds_some_of({region.offset + bytes.offset, bytes.size}))
      continue;
    api::call_did_harm(
        api::Call::name(), "",
        mapping.writes ? "the region is mapped for writing" : "the region is mapped for reading",
        api::Call::line(), {api::Harm::Memory::kMapped});
    return false;
  }
  return true;
}

void Buffer::used_by(const device::Event& work) {
  if (parent != nullptr) parent->used_by(work);
  if (uses_.size() == uses_.capacity()) {
    forget_ended_uses();
    uses_.reserve(2 * uses_.size());
  }
  uses_.push_back(work);
}

void Buffer::forget_ended_uses() {
  std::erase_if(uses_,
                [](const device::Event& use) { return api::platform().status(use).has_ended; });
}

std::shared_ptr<Buffer> get_memory(cl_mem handle, const Submission& submission) {
  require(!released_handles().contains(handle), CL_INVALID_MEM_OBJECT,
          "the buffer has been released", api::Harm::Memory::kUseAfterFree);
  std::shared_ptr<Buffer> buffer = get<Buffer>(handle);
  require_same(buffer->context, submission.context());
  return buffer;
}

std::shared_ptr<Buffer> get_buffer(cl_mem handle, const Submission& submission) {
  std::shared_ptr<Buffer> buffer = get_memory(handle, submission);
  require(buffer->type == CL_MEM_OBJECT_BUFFER, CL_INVALID_MEM_OBJECT, "that is an image");
  return buffer;
}

memory::Allocation* find_shared_memory(const void* pointer) {
  memory::Allocation* found = api::platform().find(reinterpret_cast<memory::Address>(pointer));
  return found != nullptr && found->kind == memory::Allocation::Kind::kManaged ? found : nullptr;
}

void bind_buffers(cl_icd_dispatch& table) {
  GRIDLOCK_BIND(table, clCreateBuffer, create_buffer);
  GRIDLOCK_BIND(table, clCreateBufferWithProperties, create_buffer_with_properties);
  GRIDLOCK_BIND(table, clCreateSubBuffer, create_sub_buffer);
  GRIDLOCK_BIND(table, clRetainMemObject, retain<Buffer>);
  GRIDLOCK_BIND(table, clReleaseMemObject, release_buffer);
  GRIDLOCK_BIND(table, clGetMemObjectInfo, get_buffer_info);
  GRIDLOCK_BIND(table, clSetMemObjectDestructorCallback, set_destructor_callback);
}

}  // namespace gridlock::opencl
