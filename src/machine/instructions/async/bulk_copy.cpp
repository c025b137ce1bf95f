// cp.async.bulk and cp.reduce.async.bulk, of a range or through a tensor map.
#include "base/unsupported.h"
#include "isa/addresses.h"
#include "isa/target.h"
#include "machine/instructions/arithmetic/rounding.h"
#include "machine/instructions/async/boxes.h"
#include "machine/instructions/async/completion.h"
#include "machine/instructions/memory/atomic.h"
#include "machine/instructions/memory/modifiers.h"

namespace gridlock::machine {
namespace {

using arithmetic::from_immediate;
using port::kChunkBytes;
using ptx::Space;
using ptx::Type;

// An operation's immediate.
struct Form {
  enum class Direction : u8 { kToShared, kToGlobal, kToPeer };

  u32 read_site;  // the sites of the map and of the mbarrier follow it
  Direction direction;
  u8 rank;  // 0 for a range
  bool is_im2col;
  bool multicasts;

  u32 map_site() const { return read_site + 1; }
  u32 barrier_site() const { return read_site + 2; }
};
using Direction = Form::Direction;

// The sources. A copy to a peer has that as its far end, and a tensor's has the map.
enum Operand : u32 { kShared, kFarEnd, kBarrier, kBlocks, kSize, kCoordinates = kSize };

constexpr u32 kTensorAlignment = 128;

Type type_for_reduction(TensorMap::Type type) {
  constexpr Type kTypes[] = {Type::kU8,   Type::kU16, Type::kU32, Type::kS32, Type::kU64,
                             Type::kS64,  Type::kF16, Type::kF32, Type::kF32, Type::kF64,
                             Type::kBf16, Type::kF32, Type::kF32};
  return kTypes[static_cast<u8>(type)];
}

void reduce_elements(port::BulkCopy& copy, AtomicOp operation, Type type, bool flushes) {
  const Site element{.atomic_op = operation, .type = type, .size = static_cast<u8>(size_of(type))};
  copy.merge = [element, flushes](std::byte* to, const std::byte* from, u32 bytes) {
    for (u32 at = 0; at < bytes; at += element.size) {
      u64 old = 0, term = 0;
      std::memcpy(&old, to + at, element.size);
      std::memcpy(&term, from + at, element.size);
      const u64 result = combine(element, flushes, old, term);
      std::memcpy(to + at, &result, element.size);
    }
  };
}

void round_to_tf32(std::byte* to, const std::byte* from, u32 bytes) {
  using namespace arithmetic;
  for (u32 at = 0; at < bytes; at += sizeof(float)) {
    float value = 0;
    std::memcpy(&value, from + at, sizeof value);
    const u32 bits = round_to(kTf32, value, Rounding::kNearestEven) << 13;
    std::memcpy(to + at, &bits, sizeof bits);
  }
}

// One lane's instruction. A step that returns false has reported a fault.
class Copier {
 public:
  Copier(Execution& x, const Op& op, u32 lane)
      : x_(x),
        op_(op),
        form_(from_immediate<Form>(op.immediate)),
        site_(x.sites[op.site]),
        copy_{lane, form_.read_site} {}

  void run() {
    if (!(form_.rank == 0 ? lay_out_range() : lay_out_tensor()) || !find_blocks()) return;
    if (form_.direction == Direction::kToGlobal) return port::store_in_bulk(x_, op_, copy_);
    if (form_.direction == Direction::kToShared) {
      port::load_in_bulk(x_, op_, copy_, blocks_);
    } else {
      std::vector<u32> targets = copy_.chunks;
      for (u32& chunk : targets) chunk += source<u32>(kFarEnd) - source<u32>(kShared);
      port::copy_chunks(x_, op_, copy_, targets);
    }
    const u32 barrier = source<u32>(kBarrier);
    for (u32& block : blocks_) block += form_.multicasts ? with_block_of_data(barrier) : barrier;
    complete_bytes(x_, op_, form_.barrier_site(), copy_.lane, blocks_,
                   copy_.chunks.size() * kChunkBytes);
  }

 private:
  template <class T>
  T source(u32 operand) const {
    return x_.read<T>(op_[operand])[copy_.lane];
  }

  bool require(bool holds, CopyDefect defect, s64 value, u32 multiple = 0) {
    if (holds) return true;
    x_.halt(multiple != 0 ? Ending::kMisalignedAddress : Ending::kIllegalAddress,
            {.kind = Fault::Kind::kBadCopy,
             .at = x_.place(op_.site, copy_.lane),
             .subject = {.array = static_cast<u32>(defect), .offset = value, .size = multiple}});
    return false;
  }

  bool require_multiple(u64 value, u32 multiple, CopyDefect defect) {
    const bool is_address = defect != CopyDefect::kSize && defect != CopyDefect::kFirstCoordinate;
    return require(value % multiple == 0, defect, is_address ? value % multiple : value, multiple);
  }

  bool lay_out_range() {
    const u32 shared = source<u32>(kShared), size = source<u32>(kSize);
    const bool to_peer = form_.direction == Direction::kToPeer;
    const u64 far_end = to_peer ? source<u32>(kFarEnd) : source<u64>(kFarEnd);
    if (!require_multiple(size, kChunkBytes, CopyDefect::kSize) ||
        !require_multiple(shared, kChunkBytes, CopyDefect::kSharedAddress) ||
        !require_multiple(far_end, kChunkBytes,
                          to_peer ? CopyDefect::kSharedAddress : CopyDefect::kGlobalAddress)) {
      return false;
    }
    // One chunk more than any array holds is as much out of bounds as the rest.
    const u32 chunks = std::min(size, kSm90.shared_bytes_per_sm + kChunkBytes) / kChunkBytes;
    copy_.chunks.resize(chunks);
    copy_.global.resize(chunks);
    copy_.bytes.assign(chunks, kChunkBytes);
    for (u32 i = 0; i < chunks; ++i) {
      copy_.chunks[i] = shared + i * kChunkBytes;
      copy_.global[i] = far_end + i * kChunkBytes;
    }
    if (site_.kind == Site::Kind::kAtomic)
      reduce_elements(copy_, site_.atomic_op, site_.type, false);
    return true;
  }

  bool load_map(TensorMap& map) {
    const u64 address = source<u64>(kFarEnd);
    const bool is_private = address >> 32 == kSharedWindow || address >> 32 == kLocalWindow;
    if (!require(!is_private, CopyDefect::kMapSpace, 0) ||
        !require_multiple(address, TensorMap::kAlignment, CopyDefect::kMapAddress)) {
      return false;
    }
    if (!port::load_map(x_, form_.map_site(), copy_.lane, address,
                        std::as_writable_bytes(std::span(&map, 1)))) {
      return false;
    }
    if (map.interleave != 0)
      throw Unsupported("an interleaved tensor map is not supported", locate(site_));
    return require(has_valid_fields(map), CopyDefect::kMapFields, 0) &&
           require(map.rank() == form_.rank, CopyDefect::kMapRank, map.rank()) &&
           require((map.is_im2col != 0) == form_.is_im2col, CopyDefect::kMapMode, 0);
  }

  bool lay_out_tensor() {
    TensorMap map{};
    if (!load_map(map)) return false;
    BoxOrigin origin;
    for (u32 axis = 0; axis < form_.rank; ++axis) {
      const s32 at = origin.coordinates[axis] = source<s32>(kCoordinates + axis);
      const bool may_be_negative = form_.direction == Direction::kToShared;
      if (!require(at >= 0 || may_be_negative, CopyDefect::kNegativeCoordinate, at)) return false;
      if (!form_.is_im2col || axis == 0 || axis == map.last_axis) continue;
      const bool is_inside =
          at >= map.lower_corner[axis - 1] && at < map.extent(axis) + map.upper_corner[axis - 1];
      if (!require(is_inside, CopyDefect::kOutsideCorners, at)) return false;
    }
    for (u32 i = kCoordinates + form_.rank; i < op_.sources; ++i)
      origin.offsets[i - kCoordinates - form_.rank] = source<u16>(i);
    if (!require_multiple(source<u32>(kShared), kTensorAlignment, CopyDefect::kSharedAddress) ||
        !require_multiple(s64{origin.coordinates[0]}, kChunkBytes / map.element_bytes(),
                          CopyDefect::kFirstCoordinate)) {
      return false;
    }
    lay_out_box(map, origin, source<u32>(kShared), copy_);
    if (site_.kind != Site::Kind::kAtomic) {
      if (map.type >= TensorMap::Type::kTf32 && form_.direction == Direction::kToShared)
        copy_.merge = round_to_tf32;
      return true;
    }
    const Type type = type_for_reduction(map.type);
    const bool flushes =
        map.type == TensorMap::Type::kF32Ftz || map.type == TensorMap::Type::kTf32Ftz;
    reduce_elements(copy_, site_.atomic_op, type, flushes);
    return require(has_atomic(site_.atomic_op, type), CopyDefect::kMapType, 0);
  }

  u32 with_block_of_data(u32 address) const {
    return (source<u32>(kShared) & ~kSharedAddressMask) | (address & kSharedAddressMask);
  }

  // As what to add to the address of the data.
  bool find_blocks() {
    if (!form_.multicasts) {
      blocks_ = {0};
      return true;
    }
    const u32 ranks = source<u16>(kBlocks), named = source<u32>(kShared) & ~kSharedAddressMask;
    for (const u32 rank : lanes_of(ranks))
      blocks_.push_back(((rank + 1) << kSharedAddressBits) - named);
    return require(ranks >> x_.grid->cluster_blocks == 0, CopyDefect::kMulticastMask, ranks);
  }

  Execution& x_;
  const Op& op_;
  Form form_;
  const Site& site_;
  port::BulkCopy copy_;
  std::vector<u32> blocks_;
};

LaneMask lanes_with_sources_of(const Execution& x, const Op& op, u32 lane) {
  LaneMask same = kAllLanes;
  for (u32 source = 0; source < op.sources; ++source) {
    for (const Plane& plane : std::span(x.planes(op[source]), x.program->planes_of(op, source)))
      same &= lanes_holding(plane, plane[lane]);
  }
  return same;
}

void copy_in_bulk(Registers& registers, const Op& op) {
  Execution& x = execution(registers);
  const Site& site = x.sites[op.site];
  for (LaneMask rest = x.active; rest != 0 && !x.stopped;) {
    const u32 lane = first_lane(rest);
    Copier(x, op, lane).run();
    // CUTLASS has a whole warp issue the same store. Stores of one value don't race.
    const bool may_repeat = site.kind == Site::Kind::kStore && site.async == Async::kBulkGroup;
    rest &= ~(may_repeat ? lanes_with_sources_of(x, op, lane) : lane_bit(lane));
  }
}

void take_tensor_form(Decoder& decoder, Form& form) {
  if (!decoder.take("tensor")) return;
  const auto rank = decoder.take_one_of({"1d", "2d", "3d", "4d", "5d"});
  if (!rank) decoder.refuse();
  form.rank = *rank + 1;
  form.is_im2col = decoder.take_one_of({"tile", "im2col", "im2col_no_offs"}).value_or(0) != 0;
}

Site take_write_site(Decoder& decoder, const Form& form, bool reduces) {
  const bool to_global = form.direction == Direction::kToGlobal;
  if (!decoder.take(to_global ? "bulk_group" : "mbarrier::complete_tx::bytes")) decoder.refuse();
  Site site{.kind = reduces ? Site::Kind::kAtomic : Site::Kind::kStore,
            .space = to_global ? Space::kGlobal : Space::kShared,
            .async = to_global ? Async::kBulkGroup : Async::kBarrier,
            .proxy = Proxy::kAsync,
            .size = kChunkBytes,
            .element_size = kChunkBytes};
  if (!reduces) return site;
  site.order = Order::kRelaxed;
  site.atomic_op = take_atomic_op(decoder).value_or(AtomicOp::kCas);
  site.type = form.rank == 0 ? decoder.take_type() : Type::kB32;
  site.element_size = size_of(site.type);
  if (site.atomic_op >= AtomicOp::kExch || !has_atomic(site.atomic_op, site.type) ||
      form.direction == Direction::kToShared) {
    decoder.refuse();
  }
  return site;
}

// In the order of the instruction's operands, which a cache policy may follow.
std::vector<Typed> sources_of(Decoder& decoder, const Form& form) {
  const bool loads = form.direction == Direction::kToShared;
  const ptx::Operand& far_end = decoder.operand(loads ? 1 : 0);
  const Typed zero = word(integer_operand(0));
  std::vector<Typed> sources{whole_address(decoder, decoder.operand(loads ? 0 : 1), Space::kShared),
                             zero, zero, zero};
  const auto append = [&](const ptx::Operand& vector, Type type, u32 count) {
    std::ranges::copy(elements_of(decoder, vector, type, count), std::back_inserter(sources));
  };
  u32 next = 2;
  if (form.rank == 0) {
    const bool to_peer = form.direction == Direction::kToPeer;
    sources[kFarEnd] = whole_address(decoder, far_end, to_peer ? Space::kShared : Space::kGlobal);
    sources.push_back(word(decoder.operand(next++)));
  } else {
    if (far_end.elements.size() != 2 || far_end.value != 0) decoder.refuse();
    sources[kFarEnd] = {far_end.elements[0], Type::kU64};
    append(far_end.elements[1], Type::kS32, form.rank);
  }
  if (form.direction != Direction::kToGlobal)
    sources[kBarrier] = whole_address(decoder, decoder.operand(next++), Space::kShared);
  if (form.is_im2col && loads) append(decoder.operand(next++), Type::kU16, form.rank - 2);
  if (form.multicasts) sources[kBlocks] = {decoder.operand(next), Type::kU16};
  return sources;
}

void decode_bulk_copy(Decoder& decoder) {
  const bool reduces = decoder.take("reduce");
  if (!decoder.take("async") || !decoder.take("bulk")) decoder.refuse();
  if (decode_groups(decoder, Async::kBulkGroup)) return;
  take_cache_hints(decoder);
  Form form{};
  take_tensor_form(decoder, form);
  if (decoder.take("prefetch")) {  // a hint
    decoder.take("L2");
    decoder.take("global");
    return;
  }
  const Space to = take_space(decoder), from = take_space(decoder);
  form.direction = to == Space::kGlobal     ? Direction::kToGlobal
                   : from == Space::kGlobal ? Direction::kToShared
                                            : Direction::kToPeer;
  if ((to != Space::kShared && from != Space::kShared) || (form.is_im2col && form.rank < 3) ||
      (form.direction == Direction::kToPeer && form.rank != 0)) {
    decoder.refuse();
  }
  form.multicasts = form.direction == Direction::kToShared && decoder.take("multicast::cluster");
  const Site write = take_write_site(decoder, form, reduces);
  const std::vector<Typed> sources = sources_of(decoder, form);

  Site read{.kind = Site::Kind::kLoad,
            .space = from,
            .async = write.async == Async::kBulkGroup ? Async::kBulkRead : write.async,
            .proxy = Proxy::kAsync,
            .size = kChunkBytes,
            .element_size = kChunkBytes};
  form.read_site = decoder.add_site(read);
  read.space = Space::kGeneric;
  read.proxy = Proxy::kTensorMap;
  decoder.add_site(read);
  if (write.async == Async::kBarrier) add_completion_site(decoder);
  emit_described(decoder, write, write.async == Async::kBarrier ? Control::kStrong : Control::kNone,
                 copy_in_bulk, {}, sources, arithmetic::to_immediate(form));
}

bool is_bulk(const ptx::Instruction& instruction) {
  return std::ranges::count(instruction.modifiers, "bulk") != 0;
}

}  // namespace

Forms bulk_copy_forms() {
  static constexpr InstructionForm kForms[] = {
      {Opcode::kCp, decode_bulk_copy,
       ".async.bulk and .reduce.async.bulk, with .multicast and .prefetch; .tensor in 1 to 5 "
       "dimensions, tiled and im2col, but not interleaved",
       is_bulk}};
  return kForms;
}

}  // namespace gridlock::machine
