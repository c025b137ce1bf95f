#include "machine/instructions/builtins.h"

#include <fmt/core.h>

#include "isa/addresses.h"
#include "machine/execution.h"
#include "machine/instructions/format.h"
#include "machine/spin.h"

namespace gridlock::machine {
namespace {

// One lane's side of a call.
class Caller {
 public:
  Caller(Execution& x, const Op& op, u32 lane) : x_(x), op_(op), lane_(lane) {}

  u64 argument(u32 index) const {
    const LocalRange range = x_.program->calls[op_.immediate].arguments[index];
    const u32 word = (x_.local_base() + range.offset) / 4;
    const u64 high = range.size > 4 ? x_.warp->local[word + 1][lane_] : 0;
    return high << 32 | x_.warp->local[word][lane_];
  }

  void give(u64 result) const {
    for (const LocalRange range : x_.program->calls[op_.immediate].results) {
      for (u32 i = 0; i < std::min(range.size / 4, 2U); ++i) {
        x_.warp->local[(x_.local_base() + range.offset) / 4 + i][lane_] = result >> 32 * i;
      }
    }
  }

  // A byte at a generic address.
  u8 byte_at(u64 address) const {
    const u32 within = static_cast<u32>(address) - kFirstPrivateAddress;
    if (address >> 32 == kLocalWindow && within / 4 < x_.warp->local.size()) {
      return x_.warp->local[within / 4][lane_] >> 8 * (within % 4);
    }
    if (address >> 32 == kParameterWindow && within < x_.grid->arguments.size()) {
      return static_cast<u8>(x_.grid->arguments[within]);
    }
    for (const memory::Allocation& array : x_.block->shared) {
      const u64 offset = address - in_window(kSharedWindow, array.address);
      if (offset < array.size) return static_cast<u8>(array.data[offset]);
    }
    const memory::Allocation* const global = x_.stage->memory.find(address);
    if (global == nullptr) fail(Fault::Kind::kOutOfBounds, address);
    return static_cast<u8>(global->data[address - global->address]);
  }

  ReadByte reader() const {
    return [this](u64 address) { return byte_at(address); };
  }

  [[noreturn]] void fail(Fault::Kind kind, u64 address) const {
    Fault fault{
        kind, x_.place(op_.site, lane_), {}, {.offset = static_cast<s64>(address), .size = 1}};
    if (const memory::Allocation* const nearest = x_.stage->memory.nearest(address)) {
      fault.subject = Subject::in(*nearest, address - nearest->address, 1);
    }
    x_.outcome.faults.add(fault);
    throw LaunchEnds{Ending::kIllegalAddress};
  }

 private:
  Execution& x_;
  const Op& op_;
  u32 lane_;
};

template <bool kOpenCl>
void print(Registers& registers, const Op& op) {
  Execution& x = execution(registers);
  for (const u32 lane : lanes_of(x.active)) {
    const Caller caller(x, op, lane);
    if (caller.argument(0) == 0) {
      caller.give(-1);
      continue;
    }
    Formatted formatted = format_arguments(caller.reader(), caller.argument(0), caller.argument(1));
    x.outcome.output.emplace_back(x.block->id, std::move(formatted.text));
    caller.give(kOpenCl ? 0 : formatted.arguments);
  }
}

void fail_assertion(Registers& registers, const Op& op) {
  Execution& x = execution(registers);
  for (const u32 lane : lanes_of(x.active)) {
    const Caller caller(x, op, lane);
    const auto text = [&](u32 index) {
      return read_string(caller.reader(), caller.argument(index));
    };
    const Dim3 block = x.grid->block_index(x.block->id);
    const Dim3 thread = x.grid->thread_index(x.warp->index * kWarpSize + lane);
    x.outcome.error_output +=
        fmt::format("{}:{}: {}: block: [{},{},{}], thread: [{},{},{}] Assertion `{}` failed.\n",
                    text(1), caller.argument(2), text(3), block[0], block[1], block[2], thread[0],
                    thread[1], thread[2], text(0));
  }
  throw LaunchEnds{Ending::kAssertFailed};
}

void allocate(Registers& registers, const Op& op) {
  Execution& x = execution(registers);
  x.leave_isolation();
  for (const u32 lane : lanes_of(x.active)) {
    const Caller caller(x, op, lane);
    const memory::Allocation* const allocation = x.stage->heap.allocate(caller.argument(0));
    caller.give(allocation != nullptr ? allocation->address : 0);
  }
  note_effect(*x.warp, x.active);
}

// A free counts as a write of every byte.
void tell_of_free(Execution& x, const Op& op, u32 lane, memory::Allocation& allocation) {
  constexpr u64 kPiece = 128;
  Access access{};
  static_cast<Actor&>(access) = x.actor(op.site, lane_bit(lane));
  access.allocation = &allocation;
  access.word_stride = 4;
  access.writes = access.lanes;
  access.issuer = Access::kOwnLanes;
  for (access.base = 0; access.base < allocation.size; access.base += kPiece) {
    access.data = allocation.data + access.base;
    access.size = std::min(kPiece, allocation.size - access.base);
    x.tell(access);
  }
}

void deallocate(Registers& registers, const Op& op) {
  Execution& x = execution(registers);
  x.leave_isolation();
  for (const u32 lane : lanes_of(x.active)) {
    const Caller caller(x, op, lane);
    const u64 address = caller.argument(0);
    if (address == 0) continue;
    memory::Allocation* const allocation = x.stage->memory.nearest(address);
    if (allocation == nullptr || allocation->address != address || allocation->freed ||
        allocation->kind != memory::Allocation::Kind::kHeap) {
      caller.fail(Fault::Kind::kBadFree, address);
    }
    tell_of_free(x, op, lane, *allocation);
    x.stage->heap.free(*allocation);
  }
  note_effect(*x.warp, x.active);
}

}  // namespace

Handler find_builtin(std::string_view name, std::size_t arguments) {
  if (name == "vprintf" && arguments == 2) return print<false>;
  if (name == "printf" && arguments == 2) return print<true>;
  if (name == "__assertfail" && arguments == 5) return fail_assertion;
  if (name == "malloc" && arguments == 1) return allocate;
  if (name == "free" && arguments == 1) return deallocate;
  return nullptr;
}

}  // namespace gridlock::machine
