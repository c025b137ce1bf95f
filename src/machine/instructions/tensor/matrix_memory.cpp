// Matrices to and from memory, as ordinary loads and stores that every check understands. For wmma,
// PTX doesn't say which lane touches which byte, so the warp is synchronized before each, and after
// a load. ldmatrix and stmatrix order nothing.
#include <fmt/core.h>

#include "isa/decode/program_builder.h"
#include "machine/execution.h"
#include "machine/instructions/tensor/fragment.h"

namespace gridlock::machine::arithmetic {
namespace {

Operand lane_id() { return {.kind = Operand::Kind::kSpecial, .name = "%laneid"}; }

void synchronize_warp(Decoder& decoder) { lower(decoder, "bar.warp.sync", {literal(-1)}); }

// As a suffix for ld and st.
std::string_view take_space(Decoder& decoder) {
  if (decoder.take_one_of({"shared", "shared::cta"})) return ".shared";
  return decoder.take("global") ? ".global" : "";
}

// ldmatrix, stmatrix and movmatrix: matrices of 8 by 8 halves.

enum class Arrangement : u8 {
  kRows,  // lane 8 * matrix + row has that row, in four registers
  kFragments,
  kTransposedFragments,
};

// Four matrices, each as a plane: row by row, or column by column.
using Matrices = std::array<u32, 4 * kWarpSize>;
static_assert(std::endian::native == std::endian::little);

// Word `word` of a row holds two columns of it, so it goes to two rows of the transposed matrix.
inline void transpose_rows(const std::array<Plane, 4>& rows, std::array<Plane, 4>& columns) {
  using TwoColumns = u16 __attribute__((vector_size(32), may_alias));
#pragma GCC unroll 16
  for (u32 i = 0; i < 16; ++i) {
    const u32 matrix = i / 4, word = i % 4;
    const TwoColumns pairs = reinterpret_cast<const TwoColumns*>(&rows[word])[matrix];
    reinterpret_cast<TwoColumns*>(&columns[matrix])[word] =
        __builtin_shufflevector(pairs, pairs, 0, 2, 4, 6, 8, 10, 12, 14, 1, 3, 5, 7, 9, 11, 13, 15);
  }
}

inline void fragments_to_rows(const std::array<Plane, 4>& fragments, std::array<Plane, 4>& rows) {
  const auto words = std::bit_cast<Matrices>(fragments);
  for (u32 lane = 0; lane < kWarpSize; ++lane) {
    for (u32 word = 0; word < 4; ++word) rows[word][lane] = words[4 * lane + word];
  }
}

inline void rows_to_fragments(const std::array<Plane, 4>& rows, bool transposes,
                              std::array<Plane, 4>& fragments) {
  if (transposes) return transpose_rows(rows, fragments);
  Matrices words;
  for (u32 lane = 0; lane < kWarpSize; ++lane) {
    for (u32 word = 0; word < 4; ++word) words[4 * lane + word] = rows[word][lane];
  }
  std::memcpy(&fragments, &words, sizeof words);
}

template <Arrangement kFrom, Arrangement kTo>
void rearrange(Registers& registers, const Op& op) {
  using enum Arrangement;
  std::array<Plane, 4> planes, other;
  for (u32 i = 0; i < 4; ++i)
    planes[i] = *registers.planes(op[op.destinations + std::min<u32>(i, op.sources - 1)]);
  // Every way leads through the rows.
  if (kFrom == kTransposedFragments) {
    fragments_to_rows(planes, other);
    rows_to_fragments(other, true, planes);
  }
  if (kFrom != kRows) {
    fragments_to_rows(planes, other);
    planes = other;
  }
  if (kTo != kRows) rows_to_fragments(planes, kTo == kTransposedFragments, other);
  for (u32 i = 0; i < op.destinations; ++i)
    registers.write(*registers.destination(op[i]), other[i]);
}

std::vector<Typed> as_words(const Operand& vector) {
  std::vector<Typed> words;
  for (const Operand& element : vector.elements) words.push_back({element, Type::kB32});
  return words;
}

// The lanes that give the address of a row, among those that the instruction's guard lets run.
std::optional<Operand> lanes_with_rows(Decoder& decoder, u32 matrices) {
  if (matrices == 4) return std::nullopt;
  Operand predicate =
      lower_to(decoder, Type::kPred, "setp.lt.u32", {lane_id(), literal(8 * matrices)});
  if (const std::optional<Operand> guard = decoder.instruction().guard) {
    lower(decoder, "mov.pred", {predicate, literal(0)}, negation_of(*guard));
  }
  return predicate;
}

void take_tile_shape(Decoder& decoder) {
  take_sync_aligned(decoder);
  require(decoder, decoder.take("m8n8") && decoder.take("b16") && decoder.operand_count() == 2);
}

template <bool kStores>
void decode_rows(Decoder& decoder) {
  using enum Arrangement;
  take_tile_shape(decoder);
  const u32 matrices = 1U << decoder.take_one_of({"x1", "x2", "x4"}).value_or(0);
  const bool transposes = decoder.take("trans");
  const std::string access = fmt::format("{}{}.v4.b32", kStores ? "st" : "ld", take_space(decoder));
  const Operand& address = decoder.operand(kStores ? 0 : 1);
  const std::vector<Typed> fragments = as_words(vector_operand(decoder, kStores ? 1 : 0, matrices));
  Operand row = vector_of({});
  for (int i = 0; i < 4; ++i) row.elements.push_back(decoder.temporary(Type::kB32));

  const auto access_rows = [&](std::vector<Operand> operands) {
    lower(decoder, access, std::move(operands), lanes_with_rows(decoder, matrices));
    decoder.builder().program().sites.back().matrix =
        transposes ? MatrixRows::kTransposed : MatrixRows::kStraight;
  };
  if (kStores) {
    decoder.emit_for_whole_warp(transposes ? vectorized<rearrange<kTransposedFragments, kRows>>
                                           : vectorized<rearrange<kFragments, kRows>>,
                                as_words(row), fragments, Flow::kMoves);
    access_rows({address, row});
  } else {
    access_rows({row, address});
    decoder.emit_for_whole_warp(transposes ? vectorized<rearrange<kRows, kTransposedFragments>>
                                           : vectorized<rearrange<kRows, kFragments>>,
                                fragments, as_words(row), Flow::kMoves);
  }
}

void decode_movmatrix(Decoder& decoder) {
  take_tile_shape(decoder);
  require(decoder, decoder.take("trans"));
  decoder.emit_for_whole_warp(
      vectorized<rearrange<Arrangement::kFragments, Arrangement::kTransposedFragments>>,
      {{decoder.operand(0), Type::kB32}}, {{decoder.operand(1), Type::kB32}}, Flow::kMoves);
}

// wmma.load and wmma.store.

struct ElementPlace {
  u8 line;
  u8 along;
  u8 run;
  u8 bits;
  bool lines_are_contiguous;
};

template <class Address>
constexpr Address address_of(Address base, u32 lane, u32 stride, ElementPlace place) {
  const u32 line = place.line + lane / 4, along = place.along + lane % 4 * place.run;
  const Address outer = place.lines_are_contiguous ? line : along;
  const Address inner = place.lines_are_contiguous ? along : line;
  return base + (outer * stride + inner) * place.bits / 8;
}

// Where the first line of each of four tiles of halves starts.
struct TilePlaces {
  std::array<u8, 4> outer;
  std::array<u8, 4> inner;
};

constexpr u32 address_of_row(u32 base, u32 lane, u32 stride, TilePlaces tiles) {
  const u32 shift = lane / 8 * 8;
  const u32 outer = (std::bit_cast<u32>(tiles.outer) >> shift & 0xFF) + lane % 8;
  return base + (outer * stride + (std::bit_cast<u32>(tiles.inner) >> shift & 0xFF)) * 2;
}

// Sources: the matrix's address, whose low word is enough, and its stride in elements. The
// immediate has the bytes of an element above the alignment.
void require_aligned_rows(Registers& registers, const Op& op) {
  Execution& x = execution(registers);
  const u32 lane = first_lane(x.active), element_bytes = op.immediate >> 32;
  const auto alignment = static_cast<u32>(op.immediate);
  const u32 stride = (*x.planes(op[1]))[lane] * element_bytes;
  if ((((*x.planes(op[0]))[lane] | stride) & (alignment - 1)) == 0) return;
  x.halt(Ending::kMisalignedAddress, {.kind = Fault::Kind::kMisalignedMatrix,
                                      .at = x.place(op.site, lane),
                                      .subject = {.offset = stride, .size = alignment}});
}

// One fragment's way to or from memory, in pieces of a register or, across the lines, of an
// element.
class Transfer {
 public:
  Transfer(Decoder& decoder, Role role, bool stores)
      : decoding_(decoder),
        fragment_{take_shape(decoder), role, take_element(decoder)},
        registers_(registers_of(decoder, stores ? 1 : 0, fragment_)),
        contiguous_(take_row_major(decoder) == fragment_.lines_are_rows),
        pieces_per_register_(contiguous_ ? 1 : fragment_.per_register()),
        piece_bits_(8 * ptx::size_of(fragment_.register_type()) / pieces_per_register_),
        space_(take_space(decoder)),
        is_accumulator_(role == Role::kAccumulator) {
    take_sync_aligned(decoder);
    require(decoder, piece_bits_ >= 8);
    find_addresses(decoder.operand(stores ? 0 : 1));
    synchronize_warp(decoder);
  }

  void load() const {
    if (loads_rows()) load_rows();
    for (u32 i = 0; i < fragment_.registers() && !loads_rows(); ++i) {
      const Operand pieces = pieces_of(i);
      for (u32 j = 0; j < pieces_per_register_; ++j) {
        lower(decoding_, access("ld"),
              {pieces.elements[j], addresses_[i * pieces_per_register_ + j]});
      }
      if (pieces_per_register_ > 1) lower(decoding_, "mov.b32", {registers_[i], pieces});
    }
    for (std::size_t i = fragment_.registers(); i < registers_.size(); ++i) {
      lower(decoding_, "mov.b32", {registers_[i], registers_[i % fragment_.registers()]});
    }
    synchronize_warp(decoding_);
  }

  void store() const {
    for (u32 i = 0; i < fragment_.registers(); ++i) {
      const Operand pieces = pieces_of(i);
      if (pieces_per_register_ > 1) lower(decoding_, "mov.b32", {pieces, registers_[i]});
      for (u32 j = 0; j < pieces_per_register_; ++j) {
        lower(decoding_, access("st"),
              {addresses_[i * pieces_per_register_ + j], pieces.elements[j]});
      }
    }
  }

 private:
  // As the GPU does, with ldmatrix: four tiles at a time.
  bool loads_rows() const { return row_alignment() == 16 && fragment_.registers() % 4 == 0; }

  void load_rows() const {
    using enum Arrangement;
    for (u32 i = 0; i < addresses_.size(); ++i) {
      Operand row = vector_of({});
      for (int word = 0; word < 4; ++word) row.elements.push_back(decoding_.temporary(Type::kB32));
      lower(decoding_, "ld.shared.v4.b32", {row, addresses_[i]});
      const auto tiles = registers_.subspan(4 * i, 4);
      decoding_.emit_for_whole_warp(
          contiguous_ ? vectorized<rearrange<kRows, kFragments>>
                      : vectorized<rearrange<kRows, kTransposedFragments>>,
          as_words(vector_of({tiles.begin(), tiles.end()})), as_words(row), Flow::kMoves);
    }
  }

  void find_rows(const Operand& matrix, const Operand& stride) {
    for (u32 first = 0; first < fragment_.registers(); first += 4) {
      TilePlaces tiles{};
      for (u32 i = 0; i < 4; ++i) {
        const auto [line, along] = fragment_.place_of_element(2 * (first + i));
        tiles.outer[i] = contiguous_ ? line : along;
        tiles.inner[i] = contiguous_ ? along : line;
      }
      addresses_.emplace_back(matrix).elements[0] =
          compute(decoding_, lanewise<address_of_row>, Type::kU32,
                  {{matrix.elements[0], Type::kU32}, {lane_id(), Type::kU32}, {stride, Type::kU32}},
                  Flow::kComputes, to_immediate(tiles))
              .operand;
    }
  }

  // PTX asks for more than an H100 needs, which working programs rely on. The GPU fails where it
  // moves wider pieces than this does: rows of 16 bytes out of shared memory, or pairs of sums.
  u32 row_alignment() const {
    const u32 bits = bits_of(fragment_.element);
    if (is_accumulator_) return contiguous_ && bits == 32 ? 8 : 0;
    return space_ == ".shared" && bits == 16 ? 16 : 0;
  }

  void find_addresses(const Operand& matrix) {
    require(decoding_, matrix.kind == Operand::Kind::kAddress && matrix.elements.size() == 1);
    if (decoding_.space_of(matrix.elements[0]) == ptx::Space::kShared) space_ = ".shared";
    const Type type = space_ == ".shared" ? Type::kU32 : Type::kU64;
    const Operand stride = decoding_.operand_count() > 2
                               ? decoding_.operand(2)
                               : literal(contiguous_ ? fragment_.length : fragment_.lines);
    if (const u32 alignment = row_alignment(); alignment != 0) {
      decoding_.emit_at_site(Control::kNone, require_aligned_rows, {},
                             {{matrix.elements[0], type}, {stride, Type::kU32}},
                             u64{bits_of(fragment_.element) / 8} << 32 | alignment);
    }
    if (loads_rows()) return find_rows(matrix, stride);
    const u32 step = fragment_.per_register() / pieces_per_register_;
    for (u32 index = 0; index < fragment_.per_lane(); index += step) {
      const auto [line, along] = fragment_.place_of_element(index);
      const ElementPlace place{static_cast<u8>(line), static_cast<u8>(along),
                               static_cast<u8>(fragment_.run),
                               static_cast<u8>(bits_of(fragment_.element)), contiguous_};
      addresses_.push_back(matrix);
      addresses_.back().elements[0] =
          compute(decoding_,
                  type == Type::kU32 ? lanewise<address_of<u32>> : lanewise<address_of<u64>>, type,
                  {{matrix.elements[0], type}, {lane_id(), Type::kU32}, {stride, Type::kU32}},
                  Flow::kComputes, to_immediate(place))
              .operand;
    }
  }

  Operand pieces_of(u32 index) const {
    if (pieces_per_register_ == 1) return vector_of({registers_[index]});
    Operand pieces = vector_of({});
    for (u32 i = 0; i < pieces_per_register_; ++i)
      pieces.elements.push_back(decoding_.temporary(Type::kB16));
    return pieces;
  }

  std::string access(std::string_view opcode) const {
    return fmt::format("{}{}.b{}", opcode, space_, piece_bits_);
  }

  Decoder& decoding_;
  Fragment fragment_;
  std::span<const Operand> registers_;
  bool contiguous_;
  u32 pieces_per_register_;
  u32 piece_bits_;
  std::string_view space_;
  bool is_accumulator_;
  std::vector<Operand> addresses_;
};

void decode_wmma(Decoder& decoder) {
  if (decoder.take("mma")) return decode_wmma_product(decoder);
  if (decoder.take("store") && decoder.take("d"))
    return Transfer(decoder, Role::kAccumulator, true).store();
  const auto role = decoder.take_one_of({"a", "b", "c"});
  if (!role || !decoder.take("load")) decoder.refuse();
  Transfer(decoder, static_cast<Role>(*role), false).load();
}

constexpr std::string_view kRowForms = "m8n8 on b16; .x1, .x2, .x4, .trans";

constexpr InstructionForm kForms[] = {
    {Opcode::kWmma, decode_wmma, ".load, .store and .mma in all shapes and types"},
    {Opcode::kLdmatrix, decode_rows<false>, kRowForms},
    {Opcode::kStmatrix, decode_rows<true>, kRowForms},
    {Opcode::kMovmatrix, decode_movmatrix, "m8n8 on b16"},
};

}  // namespace

Forms matrix_memory_forms() { return kForms; }

}  // namespace gridlock::machine::arithmetic
