// The port's stores.
#include "base/prefetch.h"
#include "machine/port/local_words.h"
#include "machine/port/requests.h"
#include "machine/port/steps.h"
#include "machine/scheduler/spin.h"
#include "memory/kernel_writes.h"

namespace gridlock::machine::port {
namespace {

template <class T>
void scatter_small(const Plane& from, const Access& access, std::byte* data) {
  if (access.follows == kAllLanes << 1 && access.size == sizeof(T) && access.word_stride == 4) {
    T row[kWarpSize];
    for (u32 lane = 0; lane < kWarpSize; ++lane) row[lane] = from[lane];
    std::memcpy(data + access.offsets[0], row, sizeof row);
    return;
  }
  for (const u32 lane : lanes_of(access.lanes)) {
    const auto value = static_cast<T>(from[lane]);
    std::memcpy(data + access.offsets[lane], &value, sizeof value);
  }
}

// Each lane's words go to memory at once.
template <u32 kWords>
void scatter_wide(const Registers& registers, const Op& op, const Access& access) {
  const u32 planes = access.site->element_size / 4;
  const Plane* from[kWords];
  for (u32 word = 0; word < kWords; ++word)
    from[word] = registers.planes(op[1 + (word >> planes / 2)]) + (word & (planes - 1));
  alignas(Plane) u32 values[kWarpSize][kWords];
  for (u32 lane = 0; lane < kWarpSize; ++lane) {
    for (u32 word = 0; word < kWords; ++word) values[lane][word] = (*from[word])[lane];
  }
  std::byte* const data = access.data;
  for (const u32 lane : lanes_of(access.lanes))
    std::memcpy(data + access.offsets[lane], values[lane], sizeof values[lane]);
}

void scatter(const Registers& registers, const Op& op, const Access& access) {
  const u32 element = access.site->element_size;
  if (element >= 4 && access.size > 4 && access.word_stride == 4) {
    return (access.size == 8 ? vectorized<scatter_wide<2>>
                             : vectorized<scatter_wide<4>>)(registers, op, access);
  }
  const auto scatter_piece = element == 1   ? vectorized<scatter_small<u8>>
                             : element == 2 ? vectorized<scatter_small<u16>>
                                            : kVectorAccess.scatter_words;
  for_each_piece(access, [&](u32 operand, u32 plane, u32 displaced) {
    scatter_piece(registers.planes(op[1 + operand])[plane], access, access.data + displaced);
  });
}

}  // namespace

void save_for_undo(const Execution& x, const Access& access) {
  if (!access.is_global()) return;
  memory::UndoLog& undo = x.context->undo;
  const auto save = [&](u64 offset, u32 length) { undo.save(*access.allocation, offset, length); };
  if (access.allocation->host_visible()) {
    const memory::KernelWrites writes(*access.allocation);
    return access.for_each_range([&](u64 offset, u32 length) {
      save(offset, length);
      writes.mark(offset, offset + length, x.context->workers == 1);
    });
  }
  if (access.is_scattered()) {
    const auto [first, last] = extent_of(access.offsets);
    if (last - first + access.size <= memory::UndoLog::kPageBytes) {
      return save(access.base + first, last - first + access.size);
    }
    if (undo.has_saved(*access.allocation, access.base, access.offsets.lane)) return;
  }
  access.for_each_range(save);
}

void mark_defined(const Access& access) {
  memory::DefinedBytes& defined = access.allocation->defined;
  if (defined.complete()) return;
  if (access.owner != nullptr && access.is_scattered()) {
    defined.define_unshared(access.offsets.lane, access.size);
    defined.settle();
  } else if (access.owner == nullptr) {
    if (access.is_scattered() && all_defined(access)) return;
    access.for_each_range([&](u64 offset, u32 length) { defined.define(offset, length); });
  } else {
    access.for_each_range([&](u64 offset, u32 length) { defined.define_unshared(offset, length); });
    defined.settle();
  }
}

void write_through_l1(Execution& x, const Access& access) {
  if (x.port.l1.empty() || !access.is_global()) return;
  L1Cache& l1 = x.port.l1[x.block->sm];
  for (const u32 lane : lanes_of(access.lanes)) {
    const memory::Address address = access.allocation->address + access.offset(lane);
    if (access.site->kind == Site::Kind::kAtomic) {
      l1.drop_line(address);
    } else {
      l1.store(address, access.size, access.data + access.offsets[lane]);
    }
  }
}

void store_any(Registers& registers, const Op& op) {
  Execution& x = execution(registers);
  for_each_access(x, addresses_of(x, op), [&](Access& access) {
    access.registers = &x;
    access.op = &op;
    if (is_request(x, access)) return request(x, op, access);
    if (access.allocation != nullptr) {
      if (!may_go_ahead(x, access)) return;
      if (access.is_global() && access.is_scattered()) {
        for (const u32 lane : lanes_of(access.lanes)) prefetch(access.data + access.offsets[lane]);
      }
      announce_write(x, op, access);
      save_for_undo(x, access);
    } else if (x.listeners.values != nullptr && x.program->has_local_variables) {
      x.listeners.values->on_local_write(LocalAccess::of(access));
    }
    for (const u32 lane : lanes_of(x.warp->watched & access.lanes)) {
      if (has_lane(x.warp->watched, lane))
        note_write(x, access, lane, stored_bytes(access, lane).data());
    }
    scatter(x, op, access);
    write_through_l1(x, access);
    const bool is_marked = x.block->instrumented && x.listeners.values->on_store(x, op, access);
    if (!is_marked && access.allocation != nullptr) mark_defined(access);
  });
}

Handler store_handler(const Site& site, ptx::Space space) {
  const bool has_whole_words = site.element_size >= 4;
  return space == ptx::Space::kLocal && has_whole_words ? kLocalWords.store : store_any;
}

void write_text(memory::Allocation& workspace, u64 address, std::string_view text) {
  char* const to = reinterpret_cast<char*>(workspace.data + (address - workspace.address));
  to[text.copy(to, text.size())] = '\0';
  workspace.defined.define(address - workspace.address, text.size() + 1);
}

}  // namespace gridlock::machine::port
