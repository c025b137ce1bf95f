// Follows undefined values, bit by bit, from the read that made them to a use: a branch, an
// address, or something computed from them that is stored to global memory. A plain copy to there
// counts once the host reads it. A block starts to follow them at its first such read; until then
// all of its registers are defined.
//
// It counts a byte of global memory as defined once any of its bits is.
#include <map>

#include "base/flat_map.h"
#include "check/check.h"
#include "check/definedness/propagation.h"
#include "check/definedness/undefined_copies.h"
#include "check/definedness/unwritten_bytes.h"
#include "machine/instructions/sync/shuffle.h"

namespace gridlock::check {
namespace {

using namespace machine;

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

class DefinednessCheck final : public Check, public ValueTracker {
 public:
  bool reset(const Run& run) override;
  bool watches_loads() const override { return false; }
  bool watches_writes() const override { return false; }
  ValueTracker* value_tracker() override { return this; }
  void on_block_start(const Block& block) override;

  void before_guard(Execution& x, const Op& op) override;
  void before_operation(Execution& x, const Op& op) override;
  void after_joint_operation(Execution& x, const Op& op) override { define_destinations(x, op); }
  void on_argument_passed(const Warp& warp, u32 to_word, u32 from_word, LaneMask lanes) override;
  void on_load(Execution& x, const Op& op, const Access& access) override;
  void on_texel_load(Execution& x, const Op& op, const Access& access) override;
  void on_builtin_read(Execution& x, const Access& access) override;
  bool on_store(Execution& x, const Op& op, const Access& access) override;
  void on_update(Execution& x, const Op& op, const Access& access) override;
  void on_copy(Execution& x, const Actor& writer, MemoryPlace to, MemoryPlace from,
               u32 length) override;
  void on_bulk_use(Execution& x, const Actor& reader, MemoryPlace from, u32 length) override;
  void on_undefined_factor(Execution& x, const Op& op, MemoryPlace byte) override;
  void on_unwritten_register(Execution& x, const Op& op, u32 operand, LaneMask lanes) override;
  void on_call(const Warp& warp, const CallFrame& frame, LaneMask lanes) override {
    shadow_of(warp).unwritten.enter(*frame.routine, frame.local_base, lanes);
  }
  void on_local_write(const LocalAccess& access) override {
    shadow_of(*access.warp).unwritten.write(access);
  }
  bool reads_unwritten(const LocalAccess& access) override {
    return shadow_of(*access.warp).unwritten.are_read_by(access);
  }
  LaneMask lanes_without_source(const Execution& x, const Op& op) override {
    return machine::lanes_without_source(x, op);
  }
  void on_absent_source(Execution& x, const Op& op, LaneMask lanes) override;

 private:
  struct WarpShadow {
    TaintedPlanes registers;
    TaintedPlanes local;
    UnwrittenBytes unwritten;
  };
  struct BlockShadow {
    std::vector<WarpShadow> warps;
    FlatMap<Taint> shared;  // by address: bytes that hold a copy of something undefined
  };

  WarpShadow& shadow_of(const Warp& warp) { return blocks_[warp.block->slot].warps[warp.index]; }
  WarpShadow& shadow_of(const Execution& x) { return shadow_of(*x.warp); }
  u32 note_origin(Execution& x, Fault::Kind kind, u32 site, u32 lane, const Subject& subject);
  void report_use(const Execution& x, u32 origin, u32 site, u32 lane);
  void check_use(Execution& x, u32 plane, u32 site, LaneMask lanes);
  void define_destinations(Execution& x, const Op& op);
  const Taint* copied_into(MemoryPlace byte) const;
  Taint byte_at(Execution& x, MemoryPlace byte, u32 site, u32 lane, const Subject& read);
  Taint byte_in_memory(Execution& x, const Access& access, u32 lane, u32 at);
  void store_byte(Execution& x, const Op& op, const Access& access, u32 lane, u32 at, Taint taint);
  void update_lane(Execution& x, const Op& op, const Access& access, u32 lane);

  std::vector<BlockShadow> blocks_;  // by slot
  std::map<u32, Fault> origins_;     // by site: its first undefined read
  UndefinedCopies copies_;
  // Such a kernel may build a bitmap, bit by bit, in memory that nothing has cleared.
  bool sets_and_clears_bits_ = false;
};

void set_byte_defined(Execution& x, MemoryPlace byte, bool is_defined) {
  memory::DefinedBytes& defined = byte.allocation->defined;
  if (is_defined) return defined.define(byte.offset, 1);
  if (!defined.all(byte.offset, 1) || byte.allocation->host_visible()) return;
  // Only one thread of the host may take definedness away.
  if (byte.owner != nullptr || x.may_see_other_blocks()) defined.undefine(byte.offset, 1);
}

bool DefinednessCheck::reset(const Run& run) {
  origins_.clear();
  copies_.reset();
  sets_and_clears_bits_ = std::ranges::any_of(run.grids(), [](const Grid& grid) {
    return grid.program->sets_bits && grid.program->clears_bits;
  });
  return true;
}

void DefinednessCheck::on_block_start(const Block& block) {
  if (blocks_.size() <= block.slot) blocks_.resize(block.slot + 1);
  BlockShadow& shadow = blocks_[block.slot];
  const Program& program = *block.grid->program;
  shadow.shared.clear();
  shadow.warps.resize(block.warps.size());
  for (WarpShadow& warp : shadow.warps) {
    warp.registers.reset();
    warp.local.reset();
    warp.unwritten.reset();
    if (program.has_local_variables) warp.unwritten.enter(program.routines[0], 0, kAllLanes);
  }
}

// Notes the first undefined read of a site, and returns its origin.
u32 DefinednessCheck::note_origin(Execution& x, Fault::Kind kind, u32 site, u32 lane,
                                  const Subject& subject) {
  x.instrument_block();
  const Place place = x.place(site, lane);
  origins_.try_emplace(place.site, Fault{.kind = kind, .at = place, .subject = subject});
  return place.site;
}

void DefinednessCheck::report_use(const Execution& x, u32 origin, u32 site, u32 lane) {
  Fault fault = origins_.at(origin & ~Taint::kComputed);
  fault.other = x.place(site, lane);
  report(fault);
}

void DefinednessCheck::check_use(Execution& x, u32 plane, u32 site, LaneMask lanes) {
  TaintedPlanes& registers = shadow_of(x).registers;
  for (const u32 lane : lanes_of(registers.lanes(plane) & lanes)) {
    report_use(x, registers.get(plane, lane).origin, site, lane);
  }
}

// What was stored in an undefined byte of shared memory, or null.
const Taint* DefinednessCheck::copied_into(MemoryPlace byte) const {
  if (byte.owner == nullptr) return nullptr;
  return blocks_[byte.owner->slot].shared.find(byte.allocation->address + byte.offset);
}

Taint DefinednessCheck::byte_at(Execution& x, MemoryPlace byte, u32 site, u32 lane,
                                const Subject& read) {
  if (byte.allocation->defined.all(byte.offset, 1)) return {};
  if (const Taint* const copy = copied_into(byte)) {
    x.instrument_block();
    return *copy;
  }
  return {0xFF, note_origin(x, Fault::Kind::kUndefinedRead, site, lane, read)};
}

Taint DefinednessCheck::byte_in_memory(Execution& x, const Access& access, u32 lane, u32 at) {
  if (access.allocation == nullptr) {
    if (shadow_of(x).unwritten.has(local_byte(access, lane, at), lane)) {
      const Subject subject{.kind = Subject::Kind::kLocal,
                            .offset = local_byte(access, lane, 0) - x.local_base(),
                            .size = access.size};
      return {0xFF,
              note_origin(x, Fault::Kind::kUndefinedRead, access.site - x.sites, lane, subject)};
    }
    const Taint word = shadow_of(x).local.get(local_byte(access, lane, at) / 4, lane);
    return {word.bits >> local_byte(access, lane, at) % 4 * 8 & 0xFF, word.origin};
  }
  return byte_at(x, {access.allocation, access.owner, access.offset(lane) + at},
                 access.site - x.sites, lane,
                 Subject::in(*access.allocation, access.offset(lane), access.size));
}

void DefinednessCheck::store_byte(Execution& x, const Op& op, const Access& access, u32 lane,
                                  u32 at, Taint taint) {
  if (access.allocation == nullptr) {
    TaintedPlanes& local = shadow_of(x).local;
    const u32 word = local_byte(access, lane, at) / 4, shift = local_byte(access, lane, at) % 4 * 8;
    const Taint old = local.get(word, lane);
    const u32 bits = (old.bits & ~(0xFFU << shift)) | taint.bits << shift;
    return local.set(word, lane, {bits, taint.bits != 0 ? taint.origin : old.origin});
  }
  const MemoryPlace byte{access.allocation, access.owner, access.offset(lane) + at};
  if (access.owner != nullptr) {
    if (taint.bits != 0) {
      blocks_[access.owner->slot].shared[access.allocation->address + byte.offset] = taint;
    }
    return set_byte_defined(x, byte, taint.bits == 0);
  }
  const bool used = taint.bits != 0 && (taint.origin & Taint::kComputed) != 0;
  if (used && at % access.site->element_size == 0) report_use(x, taint.origin, op.site, lane);
  set_byte_defined(x, byte, used || taint.bits != 0xFF);
}

void DefinednessCheck::before_guard(Execution& x, const Op& op) {
  if (bank_of(op.guard) != Bank::kFrame) return;
  const u32 plane = plane_in_warp(x, op.guard);
  if (op.flow == Flow::kOwn || op.control != Control::kGuarded) {
    return check_use(x, plane, op.site, x.active);
  }
  // On arithmetic a guard only selects, which makes the result undefined and is no use yet.
  TaintedPlanes& registers = shadow_of(x).registers;
  for (const u32 lane : lanes_of(registers.lanes(plane) & x.active)) {
    const Taint taint{~0U, registers.get(plane, lane).origin};
    for_each_plane(x, op, 0, op.destinations, [&](u32 to) { registers.set(to, lane, taint); });
  }
}

void DefinednessCheck::define_destinations(Execution& x, const Op& op) {
  for_each_plane(x, op, 0, op.destinations,
                 [&](u32 plane) { shadow_of(x).registers.clear(plane, x.active); });
}

void DefinednessCheck::before_operation(Execution& x, const Op& op) {
  if (shadow_of(x).registers.empty()) return;
  u32 end = op.destinations + op.sources;
  if (op.flow == Flow::kOwn) {
    const Site& site = x.sites[op.site];
    const bool copies = site.kind == Site::Kind::kStore || site.atomic_op == AtomicOp::kExch ||
                        site.atomic_op == AtomicOp::kCas;
    if (copies && site.proxy == Proxy::kGeneric) end = op.destinations + 1;
    for_each_plane(x, op, op.destinations, end,
                   [&](u32 plane) { check_use(x, plane, op.site, x.active); });
    return define_destinations(x, op);
  }
  LaneMask affected = 0;
  for_each_plane(x, op, op.destinations, end,
                 [&](u32 plane) { affected |= shadow_of(x).registers.lanes(plane); });
  if ((affected & x.active) == 0) return define_destinations(x, op);
  propagate(x, op, shadow_of(x).registers, affected & x.active);
}

void DefinednessCheck::on_argument_passed(const Warp& warp, u32 to_word, u32 from_word,
                                          LaneMask lanes) {
  TaintedPlanes& local = shadow_of(warp).local;
  local.clear(to_word, lanes);
  for (const u32 lane : lanes_of(local.lanes(from_word) & lanes)) {
    local.set(to_word, lane, local.get(from_word, lane));
  }
}

void DefinednessCheck::on_load(Execution& x, const Op& op, const Access& access) {
  const memory::Allocation* const memory = access.allocation;
  if (memory == nullptr) {
    if (access.word_stride == 4) return;
    if (shadow_of(x).local.empty() && !reads_unwritten(LocalAccess::of(access))) return;
  }
  TaintedPlanes& registers = shadow_of(x).registers;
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
      const Taint byte = byte_in_memory(x, access, lane, at);
      if (byte.bits == 0) continue;
      const auto [slot, plane, shift] = register_byte(op, *access.site, 0, access.first_byte + at);
      const u32 to = plane_in_warp(x, slot) + plane;
      registers.set(to, lane, {registers.get(to, lane).bits | byte.bits << shift, byte.origin});
    }
  }
}

// A texel counts as defined once any of its channels is.
void DefinednessCheck::on_texel_load(Execution& x, const Op& op, const Access& access) {
  for (const u32 lane : lanes_of(access.lanes)) {
    if (access.allocation->defined.any(access.offset(lane), access.size)) continue;
    const Taint taint{~0U, byte_in_memory(x, access, lane, 0).origin};
    for_each_plane(x, op, 0, op.destinations,
                   [&](u32 plane) { shadow_of(x).registers.set(plane, lane, taint); });
  }
}

bool DefinednessCheck::on_store(Execution& x, const Op& op, const Access& access) {
  copies_.overwrite(x, access);
  const TaintedPlanes& registers = shadow_of(x).registers;
  LaneMask affected = 0;
  for_each_plane(x, op, 1, op.sources, [&](u32 plane) { affected |= registers.lanes(plane); });
  if ((affected & access.lanes) == 0) {
    if (access.allocation != nullptr || shadow_of(x).local.empty()) return false;
  }
  for (const u32 lane : lanes_of(access.lanes)) {
    bool only_copies = access.allocation != nullptr && access.is_global();
    Taint taint;
    for (u32 at = 0; at < access.size; ++at) {
      const auto [slot, plane, shift] = register_byte(op, *access.site, 1, at);
      taint = {};
      if (bank_of(slot) == Bank::kFrame)
        taint = registers.get(plane_in_warp(x, slot) + plane, lane);
      taint.bits = taint.bits >> shift & 0xFF;
      only_copies &= taint.bits == 0xFF && (taint.origin & Taint::kComputed) == 0;
      store_byte(x, op, access, lane, at, taint);
    }
    if (only_copies) copies_.add(x, access, lane, origins_.at(taint.origin));
  }
  return true;
}

void DefinednessCheck::update_lane(Execution& x, const Op& op, const Access& access, u32 lane) {
  memory::DefinedBytes& defined = access.allocation->defined;
  const u64 offset = access.offset(lane);
  if (defined.all(offset, access.size)) return;
  const AtomicOp operation = access.site->atomic_op;
  const bool masks = operation == AtomicOp::kAnd || operation == AtomicOp::kOr;
  const bool settles = operation == AtomicOp::kExch || (masks && sets_and_clears_bits_);
  if (settles || defined.any(offset, access.size)) return defined.define(offset, access.size);
  const u32 origin = byte_in_memory(x, access, lane, 0).origin | Taint::kComputed;
  for (u32 at = 0; at < access.size; ++at) store_byte(x, op, access, lane, at, {0xFF, origin});
  if (access.owner == nullptr) return;
  for_each_plane(x, op, 0, op.destinations, [&](u32 plane) {
    shadow_of(x).registers.set(plane, lane, {~0U, origin});
  });
}

void DefinednessCheck::on_update(Execution& x, const Op& op, const Access& access) {
  for (const u32 lane : lanes_of(access.lanes)) update_lane(x, op, access, lane);
}

void DefinednessCheck::on_builtin_read(Execution& x, const Access& access) {
  if (access.allocation == nullptr) return;
  const u32 lane = first_lane(access.lanes);
  const Taint byte = byte_in_memory(x, access, lane, 0);
  if (byte.bits != 0) report_use(x, byte.origin, access.site - x.sites, lane);
}

void DefinednessCheck::on_copy(Execution& x, const Actor& writer, MemoryPlace to, MemoryPlace from,
                               u32 length) {
  for (; length > 0; --length, ++to.offset, ++from.offset) {
    if (from.allocation->defined.all(from.offset, 1)) continue;
    const Taint* const taint = copied_into(from);
    const bool used = taint != nullptr && (taint->origin & Taint::kComputed) != 0 && !to.owner;
    if (used) report_use(x, taint->origin, writer.site - x.sites, first_lane(writer.lanes));
    set_byte_defined(x, to, used);
  }
}

void DefinednessCheck::on_bulk_use(Execution& x, const Actor& reader, MemoryPlace from,
                                   u32 length) {
  const Subject read = Subject::in(*from.allocation, static_cast<s64>(from.offset), length);
  const u32 site = reader.site - x.sites, lane = first_lane(reader.lanes);
  while (from.allocation->defined.all(from.offset, 1)) ++from.offset;
  report_use(x, byte_at(x, from, site, lane, read).origin, site, lane);
}

void DefinednessCheck::on_undefined_factor(Execution& x, const Op& op, MemoryPlace byte) {
  const Subject read = Subject::in(*byte.allocation, static_cast<s64>(byte.offset), 1);
  const Taint* const copy = copied_into(byte);
  const u32 origin = copy != nullptr
                         ? copy->origin
                         : note_origin(x, Fault::Kind::kUndefinedRead, op.site, 0, read);
  x.instrument_block();
  for (const u32 lane : lanes_of(x.active))
    shadow_of(x).registers.set(plane_in_warp(x, op[0]), lane, {~0U, origin});
}

void DefinednessCheck::on_unwritten_register(Execution& x, const Op& op, u32 operand,
                                             LaneMask lanes) {
  const Subject subject{.kind = Subject::Kind::kRegister};
  const u32 origin =
      note_origin(x, Fault::Kind::kUndefinedRead, op.site, first_lane(lanes), subject);
  for_each_plane(x, op, operand, operand + 1, [&](u32 plane) {
    for (const u32 lane : lanes_of(lanes)) shadow_of(x).registers.set(plane, lane, {~0U, origin});
  });
}

void DefinednessCheck::on_absent_source(Execution& x, const Op& op, LaneMask lanes) {
  const u32 origin = note_origin(x, Fault::Kind::kUndefinedShuffle, op.site, first_lane(lanes), {});
  for (const u32 lane : lanes_of(lanes)) {
    // Unlike spare memory, such a value is never worth copying out.
    shadow_of(x).registers.set(plane_in_warp(x, op[0]), lane, {~0U, origin | Taint::kComputed});
  }
}

}  // namespace

std::unique_ptr<Check> make_definedness_check() { return std::make_unique<DefinednessCheck>(); }

}  // namespace gridlock::check
