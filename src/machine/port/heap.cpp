// The port's side of malloc and free in a kernel.
#include "machine/port/port.h"
#include "machine/port/steps.h"
#include "machine/scheduler/spin.h"

namespace gridlock::machine::port {
namespace {

// With its free, it takes as long as so many operations, and budgets of work must know.
constexpr u64 kWorkOfAllocation = 256;

// A free counts as a write of every byte.
void announce_free(Execution& x, const Op& op, u32 lane, memory::Allocation& allocation) {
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
    announce_write(x, op, access);
  }
}

}  // namespace

u64 allocate(Execution& x, u64 size) {
  if (x.stopped || !x.may_see_other_blocks()) return 0;
  note_effect(*x.warp, x.active);
  x.work += kWorkOfAllocation;
  const memory::Allocation* const allocation = x.context->heap.allocate(size);
  return allocation != nullptr ? allocation->address : 0;
}

void deallocate(Execution& x, const Op& op, u32 lane, u64 address) {
  if (x.stopped || !x.may_see_other_blocks()) return;
  note_effect(*x.warp, x.active);
  if (address == 0) return;
  memory::Allocation* const allocation = x.context->memory.nearest(address);
  if (allocation == nullptr || allocation->address != address || allocation->freed ||
      allocation->kind != memory::Allocation::Kind::kHeap) {
    Fault fault{Fault::Kind::kBadFree,
                x.place(op.site, lane),
                {},
                {.offset = static_cast<s64>(address), .size = 1}};
    if (allocation != nullptr)
      fault.subject = Subject::in(*allocation, address - allocation->address, 1);
    return x.halt(Ending::kIllegalAddress, fault);
  }
  announce_free(x, op, lane, *allocation);
  x.context->heap.free(*allocation);
  x.port.tlb.flush();
}

}  // namespace gridlock::machine::port
