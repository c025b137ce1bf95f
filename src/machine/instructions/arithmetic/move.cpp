// Instructions that copy, pack or choose.
#include "machine/instructions/arithmetic/formulas.h"

namespace gridlock::machine::arithmetic {
namespace {

constexpr Halves copy_64(Halves a) { return a; }
constexpr Halves pack_words(u32 low, u32 high) { return {low, high}; }
constexpr std::pair<u32, u32> unpack_words(Halves a) { return {a.low, a.high}; }
constexpr u32 pack_halves(u32 low, u32 high) { return (low & 0xffff) | high << 16; }
constexpr std::pair<u32, u32> unpack_halves(u32 a) { return {a & 0xffff, a >> 16}; }

// Any other mov: the bits of the sources, in a row, go to the destinations.
struct Widths {
  u8 destination;  // in bits, of each
  u8 source;
};

void repack(Registers& registers, const Op& op) {
  const auto [destination_bits, source_bits] = from_immediate<Widths>(op.immediate);
  Plane row[4] = {};
  for (u32 bit = 0; bit < op.sources * source_bits; bit += std::min<u32>(source_bits, 32)) {
    const Plane& from =
        registers.planes(op[op.destinations + bit / source_bits])[bit % source_bits / 32];
    const u32 mask = ~shift_left(~0U, source_bits);
    for (u32 lane = 0; lane < kWarpSize; ++lane)
      row[bit / 32][lane] |= (from[lane] & mask) << bit % 32;
  }
  for (u32 bit = 0; bit < op.sources * source_bits; bit += std::min<u32>(destination_bits, 32)) {
    const u32 mask = ~shift_left(~0U, destination_bits);
    Plane part;
    for (u32 lane = 0; lane < kWarpSize; ++lane)
      part[lane] = row[bit / 32][lane] >> bit % 32 & mask;
    registers.write(registers.destination(op[bit / destination_bits])[bit % destination_bits / 32],
                    part);
  }
}

std::vector<Typed> parts_of(const Decoder& decoder, const Operand& operand, Type whole) {
  if (operand.kind != Operand::Kind::kVector) return {{operand, whole}};
  for (const Type type : {Type::kB8, Type::kB16, Type::kB32, Type::kB64, Type::kB128}) {
    if (ptx::size_of(type) * operand.elements.size() != ptx::size_of(whole)) continue;
    std::vector<Typed> parts;
    for (const Operand& element : operand.elements) parts.push_back({element, type});
    return parts;
  }
  decoder.refuse();
}

// Through temporaries, since a destination may be a later source.
void move_vector(Decoder& decoder, Type type, std::size_t length) {
  const std::string mov = "mov." + std::string(ptx::name_of(type));
  std::vector<Operand> values;
  for (const Operand& source : vector_operand(decoder, 1, length).elements) {
    values.push_back(lower_to(decoder, type, mov, {source}));
  }
  for (std::size_t i = 0; i < length; ++i) {
    lower(decoder, mov, {vector_operand(decoder, 0, length).elements[i], values[i]});
  }
}

void decode_mov(Decoder& decoder) {
  require(decoder, decoder.operand_count() == 2);
  const Type type = decoder.take_type();
  if (const auto vector = decoder.take_one_of({"v2", "v4"})) {
    return move_vector(decoder, type, std::size_t{2} << *vector);
  }
  const std::vector<Typed> to = parts_of(decoder, decoder.operand(0), type);
  const std::vector<Typed> from = parts_of(decoder, decoder.operand(1), type);
  const unsigned size = ptx::size_of(type);
  if (to.size() == 1 && from.size() == 1 && size <= 8) {
    return decoder.emit(size == 8 ? lanewise<copy_64> : lanewise<keep>, to, from, Flow::kMoves,
                        to_immediate(KeptBits::kAll));
  }
  Handler run = nullptr;
  if (to.size() == 1 && from.size() == 2) {
    run = size == 8 ? lanewise<pack_words> : size == 4 ? lanewise<pack_halves> : nullptr;
  } else if (to.size() == 2 && from.size() == 1) {
    run = size == 8 ? lanewise<unpack_words> : size == 4 ? lanewise<unpack_halves> : nullptr;
  }
  const Widths widths{static_cast<u8>(8 * size / to.size()),
                      static_cast<u8>(8 * size / from.size())};
  decoder.emit(run != nullptr ? run : vectorized<repack>, to, from, Flow::kMoves,
               to_immediate(widths));
}

constexpr u32 select(u32 a, u32 b, u32 predicate) { return (a & predicate) | (b & ~predicate); }
constexpr Halves select_64(Halves a, Halves b, u32 predicate) {
  return {select(a.low, b.low, predicate), select(a.high, b.high, predicate)};
}

void decode_selp(Decoder& decoder) {
  const Type type = decoder.take_type();
  emit(decoder, by_size(decoder, type, lanewise<select>, lanewise<select>, lanewise<select_64>),
       {type, type, type, Type::kPred}, Flow::kMoves);
}

void decode_slct(Decoder& decoder) {
  const Type type = decoder.take_type();
  const bool by_float = take_type_among(decoder, {Type::kS32, Type::kF32}) == Type::kF32;
  const char* const comparison = !by_float             ? "setp.ge.s32"
                                 : decoder.take("ftz") ? "setp.ge.ftz.f32"
                                                       : "setp.ge.f32";
  const Operand choice =
      lower_to(decoder, Type::kPred, comparison, {decoder.operand(3), literal(0)});
  lower(decoder, "selp." + std::string(ptx::name_of(type)),
        {decoder.operand(0), decoder.operand(1), decoder.operand(2), choice});
}

// Each nibble of the selector names a byte of b:a, and by its top bit asks for that byte's sign.
constexpr u32 permute(u32 a, u32 b, u32 selector) {
  const auto byte = [&](u32 position) {
    const u32 nibble = selector >> 4 * position;
    const u32 chosen = ((nibble & 4) != 0 ? b : a) >> 8 * (nibble & 3);
    return (((nibble & 8) != 0 ? mask_if((chosen & 0x80) != 0) : chosen) & 0xff) << 8 * position;
  };
  return byte(0) | byte(1) | byte(2) | byte(3);
}
static_assert(permute(0x33221180, 0x77665544, 0x7801) == 0x77ff8011);

// The selectors of a mode, for c from 3 down to 0.
enum class PermuteMode : u64 {};
constexpr u64 kPermuteModes[] = {0x6543'5432'4321'3210, 0x0123'7012'6701'5670,
                                 0x3333'2222'1111'0000, 0x3333'3222'3211'3210,
                                 0x3210'2210'1110'0000, 0x3232'1010'3232'1010};

constexpr u32 permute_by_mode(u32 a, u32 b, u32 c, PermuteMode mode) {
  return permute(a, b, static_cast<u64>(mode) >> 16 * (c & 3));
}

void decode_prmt(Decoder& decoder) {
  const Type type = take_type_among(decoder, {Type::kB32});
  const auto mode = decoder.take_one_of({"f4e", "b4e", "rc8", "ecl", "ecr", "rc16"});
  emit_uniform(decoder, mode ? lanewise<permute_by_mode> : lanewise<permute>, type, 3, Flow::kMoves,
               mode ? kPermuteModes[*mode] : 0);
}

constexpr InstructionForm kForms[] = {
    {Opcode::kMov, decode_mov, "all types to b128; addresses; packing and unpacking of vectors"},
    {Opcode::kSelp, decode_selp, "16 to 64 bits"},
    {Opcode::kSlct, decode_slct, "16 to 64 bits, by s32 or f32; .ftz"},
    {Opcode::kPrmt, decode_prmt, "b32; all modes"},
};

}  // namespace

Forms move_forms() { return kForms; }

Formulas move_formulas() {
  return {
      {lanewise<keep>, [](Lanes a, u32 kept) { return a & kept; }},
      {lanewise<copy_64>, [](WideLanes a) { return a; }},
      {lanewise<pack_words>,
       [](Lanes low, Lanes high) {
         return WideLanes{low, high};
       }},
      {lanewise<pack_halves>, [](Lanes low, Lanes high) { return (low & 0xffff) | high << 16; }},
      {lanewise<select>, [](Lanes a, Lanes b, Lanes by) { return choose(by, a, b); }},
      {lanewise<select_64>,
       [](WideLanes a, WideLanes b, Lanes by) {
         return WideLanes{choose(by, a.low, b.low), choose(by, a.high, b.high)};
       }},
  };
}

}  // namespace gridlock::machine::arithmetic
