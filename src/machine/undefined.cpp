#include "machine/undefined.h"

#include <algorithm>

#include "machine/access.h"

namespace gridlock::machine {
namespace {

// An origin is the site of the read, with this bit once arithmetic has touched the value.
constexpr u32 kComputed = 1U << 31;

struct Taint {
  u32 bits = 0;
  u32 origin = 0;
};

LaneMask lanes_in(const UndefinedPlanes& planes, u32 plane) {
  return plane < planes.lanes.size() ? planes.lanes[plane] : 0;
}

Taint get(const UndefinedPlanes& planes, u32 plane, u32 lane) {
  if (!has_lane(lanes_in(planes, plane), lane)) return {};
  return {planes.bits[plane][lane], planes.origins[plane][lane]};
}

void clear(UndefinedPlanes& planes, u32 plane, LaneMask lanes) {
  if (plane < planes.lanes.size()) planes.lanes[plane] &= ~lanes;
}

void set(UndefinedPlanes& planes, u32 plane, u32 lane, Taint taint) {
  if (taint.bits == 0) return clear(planes, plane, lane_bit(lane));
  if (plane >= planes.lanes.size()) {
    planes.lanes.resize(plane + 1);
    planes.bits.resize(std::max<std::size_t>(planes.bits.size(), plane + 1));
    planes.origins.resize(planes.bits.size());
  }
  planes.lanes[plane] |= lane_bit(lane);
  planes.bits[plane][lane] = taint.bits;
  planes.origins[plane][lane] = taint.origin;
}

u32 plane_in_warp(const Execution& x, Slot slot) { return x.group->first_plane() + plane_of(slot); }

// Calls visit(plane of the warp) for each plane of the operands [begin, end) that is a register.
template <class Visit>
void for_each_plane(const Execution& x, const Op& op, u32 begin, u32 end, Visit visit) {
  for (u32 operand = begin; operand < end; ++operand) {
    if (bank_of(op[operand]) != Bank::kFrame) continue;
    const u32 first = plane_in_warp(x, op[operand]);
    for (u32 i = 0; i < x.program->planes_of(op, operand); ++i) visit(first + i);
  }
}

// Notes the first undefined read of a site, and returns its origin.
u32 begin_following(Execution& x, Fault::Kind kind, u32 site, u32 lane, const Subject& subject) {
  x.block->follows_undefined = true;
  x.straight_end = nullptr;
  const Place place = x.place(site, lane);
  x.undefined_origins.try_emplace(place.site, Fault{.kind = kind, .at = place, .subject = subject});
  return place.site;
}

void report_use(Execution& x, u32 origin, u32 site, u32 lane) {
  Fault fault = x.undefined_origins.at(origin & ~kComputed);
  fault.other = x.place(site, lane);
  x.outcome.faults.add(fault);
}

void check_use(Execution& x, u32 plane, u32 site, LaneMask lanes) {
  UndefinedPlanes& registers = x.warp->undefined_registers;
  for (const u32 lane : lanes_of(lanes_in(registers, plane) & lanes)) {
    report_use(x, get(registers, plane, lane).origin, site, lane);
  }
}

// The origin of a lane's own undefined source, or else of any lane's.
u32 origin_for(const UndefinedPlanes& registers, const std::vector<u32>& planes, u32 lane) {
  for (const u32 plane : planes) {
    if (has_lane(registers.lanes[plane], lane)) return get(registers, plane, lane).origin;
  }
  return get(registers, planes[0], first_lane(registers.lanes[planes[0]])).origin;
}

// Runs the handler with the undefined bits all clear, all set, and set in each source alone. The
// bits of the result that differ depend on them. So no instruction needs a rule of its own.
std::vector<Plane> probe(Execution& x, const Op& op, const std::vector<u32>& sources,
                         const std::vector<u32>& destinations) {
  std::vector<Plane>& values = x.warp->registers;
  const UndefinedPlanes& registers = x.warp->undefined_registers;
  std::vector<std::pair<u32, Plane>> saved;
  saved.reserve(sources.size() + destinations.size());
  for (const u32 plane : sources) saved.emplace_back(plane, values[plane]);
  for (const u32 plane : destinations) saved.emplace_back(plane, values[plane]);
  std::vector<Plane> first(destinations.size()), differing(destinations.size());
  const std::size_t trials = sources.size() > 1 && sources.size() <= 4 ? 2 + sources.size() : 2;
  for (std::size_t trial = 0; trial < trials; ++trial) {
    for (std::size_t i = 0; i < sources.size(); ++i) {
      for (const u32 lane : lanes_of(registers.lanes[sources[i]] & x.active)) {
        u32& value = values[sources[i]][lane];
        const u32 bits = registers.bits[sources[i]][lane];
        value = trial == 1 || trial == 2 + i ? value | bits : value & ~bits;
      }
    }
    op.run(x, op);
    for (std::size_t i = 0; i < destinations.size(); ++i) {
      if (trial == 0) first[i] = values[destinations[i]];
      for (u32 lane = 0; lane < kWarpSize; ++lane) {
        differing[i][lane] |= first[i][lane] ^ values[destinations[i]][lane];
      }
    }
    for (const auto& [plane, value] : saved) values[plane] = value;
  }
  return differing;
}

[[gnu::noinline]] void spread(Execution& x, const Op& op, LaneMask affected) {
  UndefinedPlanes& registers = x.warp->undefined_registers;
  std::vector<u32> sources, destinations;
  for_each_plane(x, op, op.destinations, op.destinations + op.sources, [&](u32 plane) {
    if ((lanes_in(registers, plane) & x.active) != 0) sources.push_back(plane);
  });
  for_each_plane(x, op, 0, op.destinations, [&](u32 plane) { destinations.push_back(plane); });
  const bool moves = op.flow == Flow::kMoves;
  const bool across_lanes = op.control == Control::kWarpSync || op.control == Control::kWholeWarp;
  std::vector<Plane> differing;
  const bool by_halves = op.flow == Flow::kComputesHalves;
  if (moves || across_lanes || by_halves) differing = probe(x, op, sources, destinations);
  if (across_lanes) affected = x.active;
  for (const u32 plane : destinations) {
    if (std::ranges::count(sources, plane) == 0) clear(registers, plane, x.active);
  }
  Plane origins;
  for (const u32 lane : lanes_of(affected)) origins[lane] = origin_for(registers, sources, lane);
  for (std::size_t i = 0; i < destinations.size(); ++i) {
    for (const u32 lane : lanes_of(affected)) {
      u32 bits = differing.empty() ? ~0U : differing[i][lane];
      if (by_halves) {
        bits = ((bits & 0xFFFF) != 0 ? 0xFFFF : 0) | (bits > 0xFFFF ? 0xFFFF0000 : 0);
      } else if (!moves && bits != 0) {
        bits = ~0U;
      }
      set(registers, destinations[i], lane, {bits, origins[lane] | (moves ? 0 : kComputed)});
    }
  }
}

// Where the byte `at` of a load's or store's value lies among the operands from `first`.
struct RegisterByte {
  Slot slot;
  u32 plane;
  u32 shift;
};

RegisterByte register_byte(const Op& op, const Site& site, u32 first, u32 at) {
  const u32 within = at % site.element_size;
  return {op[first + at / site.element_size], within / 4, 8 * (within % 4)};
}

u32 local_word(const Access& access, u32 lane, u32 at) {
  return access.offsets[lane] / sizeof(Plane) + at / 4;
}
u32 local_shift(const Access& access, u32 lane, u32 at) {
  return 8 * ((access.offsets[lane] + at) % 4);
}

Taint byte_in_memory(Execution& x, const Op& op, const Access& access, u32 lane, u32 at) {
  if (access.allocation == nullptr) {
    const Taint word = get(x.warp->undefined_local, local_word(access, lane, at), lane);
    return {word.bits >> local_shift(access, lane, at) & 0xFF, word.origin};
  }
  const u64 offset = access.offset(lane) + at;
  if (access.allocation->defined.all(offset, 1)) return {};
  if (access.owner != nullptr) {
    if (const UndefinedByte* const copy =
            access.owner->undefined_shared.find(access.allocation->address + offset)) {
      x.block->follows_undefined = true;
      x.straight_end = nullptr;
      return {copy->bits, copy->origin};
    }
  }
  return {0xFF, begin_following(x, Fault::Kind::kUndefinedRead, op.site, lane,
                                Subject::in(*access.allocation, access.offset(lane), access.size))};
}

void set_byte_defined(Execution& x, const Access& access, u64 offset, bool is_defined) {
  memory::DefinedBytes& defined = access.allocation->defined;
  if (is_defined) return defined.define(offset, 1);
  if (!defined.all(offset, 1) || access.allocation->host_visible()) return;
  // Only one thread of the host may take definedness away.
  if (access.owner == nullptr) x.leave_isolation();
  defined.undefine(offset, 1);
}

void store_byte(Execution& x, const Op& op, const Access& access, u32 lane, u32 at, Taint taint) {
  if (access.allocation == nullptr) {
    UndefinedPlanes& local = x.warp->undefined_local;
    const u32 word = local_word(access, lane, at), shift = local_shift(access, lane, at);
    const Taint old = get(local, word, lane);
    const u32 bits = (old.bits & ~(0xFFU << shift)) | taint.bits << shift;
    return set(local, word, lane, {bits, taint.bits != 0 ? taint.origin : old.origin});
  }
  const u64 offset = access.offset(lane) + at;
  if (access.owner != nullptr) {
    if (taint.bits != 0) {
      access.owner->undefined_shared[access.allocation->address + offset] = {
          static_cast<u8>(taint.bits), taint.origin};
    }
    return set_byte_defined(x, access, offset, taint.bits == 0);
  }
  const bool used = taint.bits != 0 && (taint.origin & kComputed) != 0;
  if (used && at % access.site->element_size == 0) report_use(x, taint.origin, op.site, lane);
  set_byte_defined(x, access, offset, used || taint.bits != 0xFF);
}

}  // namespace

void check_guard(Execution& x, const Op& op) {
  if (bank_of(op.guard) != Bank::kFrame) return;
  const u32 plane = plane_in_warp(x, op.guard);
  if (op.flow == Flow::kOwn || op.control != Control::kGuarded) {
    return check_use(x, plane, op.site, x.active);
  }
  // On arithmetic a guard only selects, which makes the result undefined and is no use yet.
  UndefinedPlanes& registers = x.warp->undefined_registers;
  for (const u32 lane : lanes_of(lanes_in(registers, plane) & x.active)) {
    const Taint taint{~0U, get(registers, plane, lane).origin};
    for_each_plane(x, op, 0, op.destinations, [&](u32 to) { set(registers, to, lane, taint); });
  }
}

void mark_destinations_defined(Execution& x, const Op& op) {
  for_each_plane(x, op, 0, op.destinations,
                 [&](u32 plane) { clear(x.warp->undefined_registers, plane, x.active); });
}

void propagate(Execution& x, const Op& op) {
  if (x.warp->undefined_registers.lanes.empty()) return;
  u32 end = op.destinations + op.sources;
  if (op.flow == Flow::kOwn) {
    const Site& site = x.sites[op.site];
    const bool copies = site.kind == Site::Kind::kStore || site.atomic_op == AtomicOp::kExch ||
                        site.atomic_op == AtomicOp::kCas;
    if (copies) end = op.destinations + 1;
    for_each_plane(x, op, op.destinations, end,
                   [&](u32 plane) { check_use(x, plane, op.site, x.active); });
    return mark_destinations_defined(x, op);
  }
  LaneMask affected = 0;
  for_each_plane(x, op, op.destinations, end,
                 [&](u32 plane) { affected |= lanes_in(x.warp->undefined_registers, plane); });
  if ((affected & x.active) == 0) return mark_destinations_defined(x, op);
  spread(x, op, affected & x.active);
}

void copy_undefined_local(Warp& warp, u32 to_word, u32 from_word, LaneMask lanes) {
  UndefinedPlanes& local = warp.undefined_local;
  clear(local, to_word, lanes);
  for (const u32 lane : lanes_of(lanes_in(local, from_word) & lanes)) {
    set(local, to_word, lane, get(local, from_word, lane));
  }
}

void load_undefined(Execution& x, const Op& op, const Access& access) {
  const memory::Allocation* const memory = access.allocation;
  if (memory != nullptr) {
    if (all_defined(access)) return;
  } else if (access.word_stride == 4 || x.warp->undefined_local.lanes.empty()) {
    return;
  }
  UndefinedPlanes& registers = x.warp->undefined_registers;
  for (const u32 lane : lanes_of(access.lanes)) {
    if (memory != nullptr) {
      // An atomic on one byte reads its neighbours too, written or not.
      const bool whole_word = access.site->strong() && access.size <= 4;
      if (whole_word ? memory->defined.any(access.offset(lane), access.size)
                     : memory->defined.all(access.offset(lane), access.size)) {
        continue;
      }
    }
    for (u32 at = 0; at < access.size; ++at) {
      const Taint byte = byte_in_memory(x, op, access, lane, at);
      if (byte.bits == 0) continue;
      const auto [slot, plane, shift] = register_byte(op, *access.site, 0, at);
      const u32 to = plane_in_warp(x, slot) + plane;
      set(registers, to, lane, {get(registers, to, lane).bits | byte.bits << shift, byte.origin});
    }
  }
}

void store_undefined(Execution& x, const Op& op, const Access& access) {
  const UndefinedPlanes& registers = x.warp->undefined_registers;
  LaneMask affected = 0;
  for_each_plane(x, op, 1, op.sources, [&](u32 plane) { affected |= lanes_in(registers, plane); });
  if ((affected & access.lanes) == 0) {
    if (access.allocation != nullptr) return mark_defined(access);
    if (x.warp->undefined_local.lanes.empty()) return;
  }
  for (const u32 lane : lanes_of(access.lanes)) {
    for (u32 at = 0; at < access.size; ++at) {
      const auto [slot, plane, shift] = register_byte(op, *access.site, 1, at);
      Taint taint;
      if (bank_of(slot) == Bank::kFrame)
        taint = get(registers, plane_in_warp(x, slot) + plane, lane);
      store_byte(x, op, access, lane, at, {taint.bits >> shift & 0xFF, taint.origin});
    }
  }
}

void update_undefined(Execution& x, const Op& op, const Access& access, u32 lane) {
  memory::DefinedBytes& defined = access.allocation->defined;
  const u64 offset = access.offset(lane);
  if (defined.all(offset, access.size)) return;
  const AtomicOp operation = access.site->atomic_op;
  // Bitmaps are built with and and or, a bit at a time, in memory that nothing has cleared.
  const bool settles =
      operation == AtomicOp::kExch || operation == AtomicOp::kAnd || operation == AtomicOp::kOr;
  if (settles || defined.any(offset, access.size)) return defined.define(offset, access.size);
  const u32 origin = byte_in_memory(x, op, access, lane, 0).origin | kComputed;
  for (u32 at = 0; at < access.size; ++at) store_byte(x, op, access, lane, at, {0xFF, origin});
  if (access.owner == nullptr) return;
  for_each_plane(x, op, 0, op.destinations, [&](u32 plane) {
    set(x.warp->undefined_registers, plane, lane, {~0U, origin});
  });
}

void copy_definedness(Execution& x, const Access& to, const Access& from, u32 lane) {
  const memory::DefinedBytes& source = from.allocation->defined;
  if (source.all(from.offset(lane), to.size)) {
    return to.allocation->defined.define(to.offset(lane), to.size);
  }
  for (u32 at = 0; at < to.size; ++at) {
    set_byte_defined(x, to, to.offset(lane) + at, source.all(from.offset(lane) + at, 1));
  }
}

void shuffle_undefined(Execution& x, const Op& op, LaneMask lanes) {
  const u32 origin =
      begin_following(x, Fault::Kind::kUndefinedShuffle, op.site, first_lane(lanes), {});
  for (const u32 lane : lanes_of(lanes)) {
    // Unlike spare memory, such a value is never worth copying out.
    set(x.warp->undefined_registers, plane_in_warp(x, op[0]), lane, {~0U, origin | kComputed});
  }
}

}  // namespace gridlock::machine
