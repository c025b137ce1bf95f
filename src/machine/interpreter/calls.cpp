#include "machine/interpreter/calls.h"

#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "base/unsupported.h"
#include "isa/addresses.h"
#include "machine/interpreter/groups.h"
#include "machine/scheduler/spin.h"

namespace gridlock::machine {
namespace {

constexpr std::size_t kMaxCallDepth = 1024;
constexpr u32 kReturnAddressBytes = 8;

// The driver makes room for each function once, or for the limit if that is more.
bool overflows_stack(const Execution& x, const CallFrame& frame) {
  if (!x.program->stack_is_unbounded || frame.stack_bytes <= x.grid->launch->stack_bytes)
    return false;
  u64 each_once = 0;
  for (const Routine& routine : x.program->routines)
    each_once += kReturnAddressBytes + routine.variable_bytes;
  return frame.stack_bytes > each_once;
}

void pass(Execution& x, const std::vector<LocalRange>& to, u32 to_base,
          const std::vector<LocalRange>& from, u32 from_base) {
  std::vector<Plane>& local = x.warp->local;
  for (std::size_t i = 0; i < std::min(to.size(), from.size()); ++i) {
    for (u32 at = 0; at < std::min(to[i].size, from[i].size); at += 4) {
      const u32 to_word = (to_base + to[i].offset + at) / 4;
      const u32 from_word = (from_base + from[i].offset + at) / 4;
      x.write(local[to_word], local[from_word]);
      if (x.block->instrumented)
        x.listeners.values->on_argument_passed(*x.warp, to_word, from_word, x.active);
    }
  }
}

}  // namespace

void enter_call(Execution& x, const Op& op) {
  Warp& warp = *x.warp;
  const Source<u64> targets = x.read<u64>(op[0]);
  const u32 lead = first_lane(x.active);
  const u64 target = targets[lead];
  LaneMask others = 0;
  for (const u32 lane : lanes_of(x.active)) others |= targets[lane] != target ? lane_bit(lane) : 0;
  if (others != 0) x.bind(split_off(warp, *x.group, others, x.group->pc));

  const auto callee = std::ranges::find(x.program->routines, target, &Routine::address);
  if (callee == x.program->routines.end() || callee->function->is_kernel) {
    return x.halt(Ending::kIllegalAddress, {.kind = Fault::Kind::kBadCall,
                                            .at = x.place(op.site, lead),
                                            .subject = {.offset = static_cast<s64>(target)}});
  }
  Group& group = *x.group;
  if (group.calls.size() == kMaxCallDepth) {
    throw Unsupported(fmt::format("calls nest deeper than the limit of {}", kMaxCallDepth),
                      locate(x.sites[op.site]));
  }
  const Routine& caller = x.routine();
  const CallFrame frame{group.pc, &*callee, group.first_plane() + caller.frame_planes,
                        static_cast<u32>(round_up(x.local_base() + caller.local_bytes, 64)),
                        (group.calls.empty() ? 0 : group.calls.back().stack_bytes) +
                            kReturnAddressBytes + callee->variable_bytes};
  if (overflows_stack(x, frame)) {
    const auto limit = static_cast<u32>(x.grid->launch->stack_bytes);
    return x.halt(Ending::kIllegalAddress,
                  {.kind = Fault::Kind::kStackOverflow,
                   .at = x.place(op.site, lead),
                   .subject = {.offset = frame.stack_bytes, .size = limit}});
  }
  const auto grow = [](std::vector<Plane>& planes, std::size_t size) {
    if (planes.size() < size) planes.resize(size);
  };
  grow(warp.registers, frame.first_plane + callee->frame_planes);
  // What a thread can read before it writes is zero, whatever an earlier call has left there.
  for (Plane& unset : std::span(warp.registers).subspan(frame.first_plane, callee->unset_planes))
    x.write(unset, Plane{});
  grow(warp.local, (frame.local_base + callee->local_bytes) / 4);
  pass(x, callee->parameters, frame.local_base, x.program->calls[op.immediate].arguments,
       x.local_base());
  if (x.listeners.values != nullptr && x.program->has_local_variables)
    x.listeners.values->on_call(warp, frame, x.active);
  group.calls.push_back(frame);
  group.pc = callee->entry;
}

void return_from_call(Execution& x) {
  Group& group = *x.group;
  const CallFrame frame = group.calls.back();
  group.calls.pop_back();
  group.pc = frame.call + 1;
  pass(x, x.program->calls[x.program->ops[frame.call].immediate].results, x.local_base(),
       frame.routine->results, frame.local_base);
  if (x.listeners.cycles != nullptr) x.listeners.cycles->on_return(*x.warp, group);
  if (!x.warp->spins.empty()) forget_deeper_spins(*x.warp, group);
}

}  // namespace gridlock::machine
