#include "machine/port/requests.h"

#include <algorithm>

#include "machine/port/steps.h"
#include "machine/scheduler/spin.h"

namespace gridlock::machine::port {
namespace {

void read(const Access& part, LaneValues& seen) {
  for (const u32 lane : lanes_of(part.lanes)) {
    const std::byte* const from = part.data + part.offsets[lane];
    if (part.size == 4) {
      std::memcpy(&seen[lane * 4], from, 4);
    } else {
      std::memcpy(&seen[lane * part.size], from, part.size);
    }
  }
}

// Gives the lanes that changed memory.
LaneMask write(const Access& part) {
  LaneMask changes = 0;
  for (const u32 lane : lanes_of(part.lanes)) {
    const LaneBytes bytes = stored_bytes(part, lane);
    std::byte* const to = part.data + part.offsets[lane];
    if (std::memcmp(to, bytes.data(), part.size) != 0) changes |= lane_bit(lane);
    std::memcpy(to, bytes.data(), part.size);
  }
  return changes;
}

bool watches(const Observer& observer, const Access& access) {
  return access.site->kind == Site::Kind::kLoad ? observer.watches_loads()
                                                : observer.watches_writes();
}

void announce(const Execution& x, const Access& part) {
  for (Observer* const observer : x.listeners.of_exchange) {
    if (watches(*observer, part)) observer->on_access(part);
  }
}

void serve(Execution& x, Reduction& asked, LaneMask lanes) {
  Access part = asked;
  part.narrow_to(lanes);
  const Site::Kind kind = part.site->kind;
  // Only the thread that runs the warp could follow such a value.
  if (kind != Site::Kind::kStore && x.listeners.values != nullptr && !all_defined(part))
    return x.interrupt(Interruption::kNeedsOtherBlocks);
  if (kind != Site::Kind::kLoad) mark_defined(part);
  if (!asked.is_awaited) {
    x.port.requests->changes +=
        std::popcount(asked.change({part, asked.operands, nullptr}).changes);
    return;
  }
  auto& request = static_cast<Request&>(asked);
  LaneMask changes = 0;
  if (kind == Site::Kind::kAtomic) {
    const Updated updated = request.change(
        {part, request.operands, gives_old_value(*part.site) ? &request.seen : nullptr});
    part.writes = updated.writes;
    changes = updated.changes;
  }
  announce(x, part);
  if (kind == Site::Kind::kLoad) read(part, request.seen);
  if (kind == Site::Kind::kStore) changes = write(part);
  x.port.requests->changes += std::popcount(changes);
  for (const u32 lane : lanes_of(changes & request.watched)) request.changed[lane] = true;
}

memory::Range bytes_around(const Access& access) {
  const auto [lowest, highest] = extent_of(access.offsets);
  return {access.base + lowest, access.base + highest + access.size};
}

bool needs_no_wait(const Execution& x, const Site& site) {
  return site.kind == Site::Kind::kAtomic && !site.facts->result_used && site.size <= 8 &&
         site.atomic_op != AtomicOp::kCas && !x.program->releases && !x.program->acquires &&
         !x.context->schedule.awaits_reductions && x.warp->watched == 0;
}

void reduce(Execution& x, const Op& op, const Access& access, Update change) {
  Requests& requests = *x.port.requests;
  const std::size_t bytes = planes_for(access.site->type) * sizeof(Plane);
  Reduction& made = *new (requests.arena.take(sizeof(Reduction))) Reduction;
  static_cast<Access&>(made) = access;
  made.change = change;
  made.operands[0] = static_cast<const Plane*>(
      std::memcpy(requests.arena.take(bytes), operands_of(x, op)[0], bytes));
  made.operands[1] = made.operands[0];
  made.is_awaited = false;
  ++requests.reductions;
  announce_write(x, op, made);
  requests.mail->send(requests.sender, requests.seat, made);

  const memory::Range own = bytes_around(access);
  for (auto& [allocation, range] : requests.reduced) {
    if (allocation != access.allocation) continue;
    range = {std::min(range.begin, own.begin), std::max(range.end, own.end)};
    return;
  }
  requests.reduced.emplace_back(access.allocation, own);
  if (std::ranges::count(requests.ever_reduced, access.allocation) != 0) return;
  requests.ever_reduced.push_back(access.allocation);
  x.port.tlb.flush();
}

}  // namespace

bool follows_reductions(Execution& x, const Access& access) {
  for (const auto& [allocation, range] : x.port.requests->reduced) {
    if (allocation != access.allocation || !access.is_global()) continue;
    const memory::Range own = bytes_around(access);
    if (own.end <= range.begin || range.end <= own.begin) continue;
    x.interrupt(Interruption::kNeedsReductions);
    return false;
  }
  return true;
}

void request(Execution& x, const Op& op, const Access& access, Update change) {
  Requests& requests = *x.port.requests;
  // A store of something undefined has been noted as if it were made now.
  if (op.control != Control::kStrong || access.size > kMostLaneBytes ||
      (access.op != nullptr && x.block->instrumented &&
       x.listeners.values->on_store(x, op, access))) {
    return x.interrupt(Interruption::kNeedsOtherBlocks);
  }
  if (access.site->kind != Site::Kind::kLoad) save_for_undo(x, access);
  if (needs_no_wait(x, *access.site)) return reduce(x, op, access, change);
  Request& made = *new (requests.arena.take(sizeof(Request))) Request;
  static_cast<Access&>(made) = access;
  made.pc = &op - x.program->ops.data();
  made.calls = &x.group->calls;
  made.registers = &made.frame;
  made.frame = x;
  if (change != nullptr) made.operands = operands_of(x, op);
  made.is_awaited = true;
  made.operation = &op;
  made.change = change;
  made.watched = x.warp->watched & access.lanes;
  made.changed = {};
  if (access.site->facts->polled) {
    Plane& last = x.warp->last_polled;
    const u32 repeated = std::popcount(access.lanes & equal_lanes(last, access.offsets));
    requests.repeated_polls += repeated;
    requests.retries += access.site->kind == Site::Kind::kAtomic ? repeated : 0;
    blend(last, access.offsets, access.lanes);
  }
  for (Observer* const observer :
       made.site->kind == Site::Kind::kLoad ? x.listeners.of_loads : x.listeners.of_writes) {
    if (observer->needs_order_of_requests()) {
      observer->on_request(made);
    } else {
      observer->on_access(made);
    }
  }
  requests.made.push_back(&made);
  requests.mail->send(requests.sender, requests.seat, made);
  x.warp->awaits_answer = true;
}

void serve_requests(Execution& x) {
  const auto prepare = [&](const Access& access, LaneMask lanes, Lookahead stage) {
    if (static_cast<const Reduction&>(access).is_awaited) {
      for (Observer* const observer : x.listeners.of_exchange)
        observer->before_serving(access, lanes, stage);
    }
    if (stage == Lookahead::kNear) return;
    if (access.site->kind == Site::Kind::kAtomic) {
      for (const Plane* const operand : static_cast<const Reduction&>(access).operands) {
        prefetch(&operand->lane[first_lane(lanes)]);
        prefetch(&operand->lane[last_lane(lanes | 1)]);
      }
    }
    if (static_cast<const Reduction&>(access).is_awaited) {
      const auto& request = static_cast<const Request&>(access);
      prefetch(&request.watched);
      prefetch(&request.seen[first_lane(lanes) * access.size]);
      prefetch(&request.seen[last_lane(lanes) * access.size]);
    }
    for (const u32 lane : lanes_of(lanes & ~access.follows & ~access.repeats))
      prefetch(access.data + access.offsets[lane]);
  };
  x.port.requests->mail->deliver(
      x.port.requests->sender, prepare,
      [&](Access& access, LaneMask lanes) { serve(x, static_cast<Reduction&>(access), lanes); });
}

void take_answer(Execution& x, const Request& request) {
  const Site& site = *request.site;
  static_cast<Registers&>(x) = request.frame;
  if (site.kind == Site::Kind::kLoad || gives_old_value(site)) {
    if (!x.warp->spins.empty()) note_read(x, request, request.seen.data());
    read_into_registers(x, *request.operation, request, request.seen);
  }
  LaneMask changes = 0;
  for (const u32 lane : lanes_of(request.watched))
    changes |= request.changed[lane] ? lane_bit(lane) : 0;
  note_changes(*x.warp, request, changes);
  for (Observer* const observer : x.listeners.of_exchange) observer->on_answer(request);
  x.warp->awaits_answer = false;
}

}  // namespace gridlock::machine::port
