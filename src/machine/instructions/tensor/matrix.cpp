// mma and wmma.mma. Every type of element fits a double, and so does every sum of integers. Float
// sums are rounded to nearest, where the tensor cores truncate along the way.
#include "base/half_float.h"
#include "machine/instructions/arithmetic/rounding.h"
#include "machine/instructions/tensor/fragment.h"
#include "machine/instructions/tensor/outer_products.h"

namespace gridlock::machine::arithmetic {
namespace {

struct Product {
  Shape shape;
  Element a : 4;
  Element b : 4;
  Element c : 4;
  Element d : 4;
  Rounding rounding;  // of f64
  bool saturates : 1;
  bool counts_differences : 1;  // .xor.popc; .and.popc is the ordinary product
  bool a_row_major : 1;         // these two matter only to the quad pairs
  bool b_row_major : 1;
  bool sparse : 1;
  u8 selector : 2;  // which lanes of each four hold a sparse A's metadata
};

using Doubles = std::array<double, kWarpSize>;

template <class Value>
Doubles each_lane(Value value) {
  Doubles values;
  for (u32 lane = 0; lane < kWarpSize; ++lane) values[lane] = value(lane);
  return values;
}

// Element `index` of the operands that start at `first`.
Doubles read_element(const Registers& registers, const Op& op, u32 first, Element element,
                     u32 index) {
  const u32 bits = bits_of(element), offset = index * std::min(bits, 32U);
  const Plane* const planes = registers.planes(op[first + offset / 32]);
  const auto field = [&](u32 lane) { return planes[0][lane] >> offset % 32; };
  switch (element) {
    case Element::kF16:
      return each_lane([&](u32 lane) { return f16_to_float(field(lane)); });
    case Element::kBf16:
      return each_lane([&](u32 lane) { return bf16_to_float(field(lane)); });
    case Element::kTf32:
      return each_lane([&](u32 lane) { return std::bit_cast<float>(field(lane) & ~0x1fffU); });
    case Element::kF32:
      return each_lane([&](u32 lane) { return std::bit_cast<float>(field(lane)); });
    case Element::kF64:
      return each_lane([&](u32 lane) { return Source<double>{planes}[lane]; });
    case Element::kE4m3:
    case Element::kE5m2:
      return each_lane([&](u32 lane) {
        return value_in(element == Element::kE4m3 ? kE4m3 : kE5m2, field(lane));
      });
    case Element::kS32:
    case Element::kS8:
    case Element::kS4:
      return each_lane(
          [&](u32 lane) { return static_cast<s32>(field(lane) << (32 - bits)) >> (32 - bits); });
    default:
      return each_lane(
          [&](u32 lane) { return static_cast<s32>(field(lane) & ((1U << bits) - 1)); });
  }
}

template <class T, class Value>
void write_lanes(Registers& registers, Slot slot, Value value) {
  Result<T> result;
  for (u32 lane = 0; lane < kWarpSize; ++lane) result.set(lane, value(lane));
  registers.write(slot, result);
}

// Fills the destinations with element(0), element(1), ...
template <class Elements>
void write_result(Registers& registers, const Op& op, Product product, Elements element) {
  for (u32 i = 0; i < op.destinations; ++i) {
    const Doubles sums = element(product.d == Element::kF16 ? 2 * i : i);
    if (product.d == Element::kF16) {
      const Doubles upper = element(2 * i + 1);
      const auto narrow = [](double sum) -> u32 { return float_to_f16(round_to_odd({sum})); };
      write_lanes<u32>(registers, op[i],
                       [&](u32 lane) { return narrow(sums[lane]) | narrow(upper[lane]) << 16; });
    } else if (product.d == Element::kF32) {
      write_lanes<float>(registers, op[i],
                         [&](u32 lane) { return canonical(static_cast<float>(sums[lane])); });
    } else if (product.d == Element::kF64) {
      write_lanes<double>(registers, op[i], [&](u32 lane) { return sums[lane]; });
    } else {
      write_lanes<u32>(registers, op[i], [&](u32 lane) {
        const auto sum = static_cast<s64>(sums[lane]);
        return product.saturates ? std::clamp<s64>(sum, INT32_MIN, INT32_MAX) : sum;
      });
    }
  }
}

// A fragment's elements in a matrix that is stored by rows.
class Layout {
 public:
  explicit Layout(const Fragment& fragment) : fragment_(fragment) {
    for (u32 lane = 0; lane < kWarpSize; ++lane)
      lanes_[lane] = index_of(fragment.place_of_lane(lane));
  }

  // Reads the operands from `first`, and gives the one after them.
  u32 gather(const Registers& registers, const Op& op, u32 first, double* matrix) const {
    for (u32 index = 0; index < fragment_.per_lane(); ++index) {
      const Doubles values = read_element(registers, op, first, fragment_.element, index);
      double* const origin = matrix + index_of(fragment_.place_of_element(index));
      for (u32 lane = 0; lane < kWarpSize; ++lane) origin[lanes_[lane]] = values[lane];
    }
    return first + fragment_.registers();
  }

  Doubles element(const double* matrix, u32 index) const {
    const double* const origin = matrix + index_of(fragment_.place_of_element(index));
    return each_lane([&](u32 lane) { return origin[lanes_[lane]]; });
  }

 private:
  u32 index_of(Fragment::Place place) const {
    return fragment_.lines_are_rows ? place.line * fragment_.length + place.along
                                    : place.along * fragment_.lines + place.line;
  }

  Fragment fragment_;
  Plane lanes_;
};

void spread_sparse(Product product, const double* kept, const Plane& metadata, double* a) {
  const Sparsity sparsity{bits_of(product.a), product.shape.k / 2U, product.selector, metadata};
  std::fill_n(a, product.shape.m * product.shape.k, 0.0);
  for (u32 row = 0; row < product.shape.m; ++row) {
    for (u32 i = 0; i < sparsity.kept_per_row; ++i)
      a[row * product.shape.k + sparsity.column_of(row, i)] = kept[row * sparsity.kept_per_row + i];
  }
}

Fragment fragment_of_a(Product product) {
  if (product.sparse) product.shape.k /= 2;
  return {product.shape, Role::kA, product.a};
}

template <class Step>
void accumulate(Shape shape, const double* a, const double* b, double* sums, Step step) {
  constexpr u32 kWidth = 8;  // every n is a multiple of it
  for (u32 start = 0; start < u32{shape.m} * shape.n; start += kWidth) {
    const u32 row = start / shape.n, column = start % shape.n;
    double* const part = sums + start;
    for (u32 k = 0; k < shape.k; ++k) {
      const double left = a[row * shape.k + k];
      const double* const right = b + k * shape.n + column;
#pragma omp simd
      for (u32 i = 0; i < kWidth; ++i) part[i] = step(left, right[i], part[i]);
    }
  }
}

void multiply(Registers& registers, const Op& op) {
  const auto product = from_immediate<Product>(op.immediate);
  const Shape shape = product.shape;
  double a[16 * 256], b[256 * 8], sums[16 * 16];
  double* const kept = b;  // until B is read
  u32 operand = Layout(fragment_of_a(product))
                    .gather(registers, op, op.destinations, product.sparse ? kept : a);
  if (product.sparse) spread_sparse(product, kept, *registers.planes(op[operand++]), a);
  operand = Layout({shape, Role::kB, product.b}).gather(registers, op, operand, b);
  const Layout accumulator({shape, Role::kAccumulator, product.c});
  accumulator.gather(registers, op, operand, sums);
  if (product.counts_differences) {
    accumulate(shape, a, b, sums,
               [](double x, double y, double sum) { return sum + std::fabs(x - y); });
  } else if (product.rounding != Rounding::kNearestEven) {
    accumulate(shape, a, b, sums, [&](double x, double y, double sum) {
      return fma_rounded(x, y, sum, product.rounding);
    });
  } else {
    accumulate(shape, a, b, sums,
               [](double x, double y, double sum) { return std::fma(x, y, sum); });
  }
  write_result(registers, op, product, [&](u32 index) { return accumulator.element(sums, index); });
}

// The elements of a register, as floats.
template <Element kElement>
inline void read_floats(const Plane& words, Plane* floats) {
  if constexpr (kElement == Element::kF16) return kProductKernels.widen_halves(words, floats);
  for (u32 shift = 0; shift < 32; shift += bits_of(kElement), ++floats) {
#pragma omp simd
    for (u32 lane = 0; lane < kWarpSize; ++lane) {
      const u32 bits = words[lane] >> shift;
      if constexpr (kElement == Element::kS8 || kElement == Element::kU8) {
        const s32 value = kElement == Element::kS8 ? static_cast<s32>(bits << 24) >> 24
                                                   : static_cast<s32>(bits & 0xFF);
        (*floats)[lane] = std::bit_cast<u32>(static_cast<float>(value));
      } else {
        (*floats)[lane] = kElement == Element::kBf16 ? bits << 16 : bits & ~0x1fffU;
      }
    }
  }
}

using EightWords = u32 __attribute__((vector_size(32), may_alias));

inline const EightWords& eight_words(const Plane& plane, u32 lane) {
  return *reinterpret_cast<const EightWords*>(plane.lane + lane);
}
inline void put(const EightWords& words, u32* to) { *reinterpret_cast<EightWords*>(to) = words; }

// to[i * step] gets, in each four lanes, what the ith of them has.
inline void spread_in_quads(const Plane& from, Plane* to, u32 step) {
#pragma GCC unroll 4
  for (u32 lane = 0; lane < kWarpSize; lane += 8) {
    const EightWords words = eight_words(from, lane);
    put(__builtin_shufflevector(words, words, 0, 0, 0, 0, 4, 4, 4, 4), to[0].lane + lane);
    put(__builtin_shufflevector(words, words, 1, 1, 1, 1, 5, 5, 5, 5), to[step].lane + lane);
    put(__builtin_shufflevector(words, words, 2, 2, 2, 2, 6, 6, 6, 6), to[2 * step].lane + lane);
    put(__builtin_shufflevector(words, words, 3, 3, 3, 3, 7, 7, 7, 7), to[3 * step].lane + lane);
  }
}

// The eight words from to[i * step] get what the ith of each four lanes has: the even fours first.
inline void transpose_quads(const Plane& from, u32* to, u32 step) {
  EightWords low[2], high[2];
  for (u32 half = 0; half < 2; ++half) {
    const EightWords a = eight_words(from, 16 * half), b = eight_words(from, 16 * half + 8);
    low[half] = __builtin_shufflevector(a, b, 0, 8, 1, 9, 4, 12, 5, 13);
    high[half] = __builtin_shufflevector(a, b, 2, 10, 3, 11, 6, 14, 7, 15);
  }
  for (const EightWords* const pairs : {low, high}) {
    put(__builtin_shufflevector(pairs[0], pairs[1], 0, 1, 8, 9, 4, 5, 12, 13), to);
    put(__builtin_shufflevector(pairs[0], pairs[1], 2, 3, 10, 11, 6, 7, 14, 15), to + step);
    to += 2 * step;
  }
}

// The products of neural networks: 16 rows, whose sums stay in their lanes. A float holds a sum of
// 32 products of bytes exactly, so those are added to their integers afterwards.
template <Element kElement, u8 kColumns, u16 kDepth>
void multiply_as_floats(Registers& registers, const Op& op) {
  constexpr Shape kShape{16, kColumns, kDepth};
  constexpr Fragment kA(kShape, Role::kA, kElement), kB(kShape, Role::kB, kElement);
  constexpr u32 kSums = kColumns / 2, kOfA = kA.per_lane(), kOfB = kB.per_lane();
  Plane a[2 * kDepth], of_a[kOfA], of_b[kOfB];
  alignas(Plane) u32 b[kColumns * kDepth];
  for (u32 i = 0; i < kA.registers(); ++i)
    read_floats<kElement>(*registers.planes(op[kSums + i]), &of_a[i * kA.per_register()]);
  for (u32 i = 0; i < kB.registers(); ++i)
    read_floats<kElement>(*registers.planes(op[kSums + kA.registers() + i]),
                          &of_b[i * kB.per_register()]);
#pragma GCC unroll 8
  for (u32 index = 0; index < kOfA; ++index) {
    const auto [row, k] = kA.place_of_element(index);
    spread_in_quads(of_a[index], &a[2 * k + row / 8], 2 * kA.run);
  }
#pragma GCC unroll 8
  for (u32 index = 0; index < kOfB; ++index) {
    const auto [column, k] = kB.place_of_element(index);
    transpose_quads(of_b[index], &b[column * kDepth + 8 * k], 8 * kB.run);
  }
  Plane sums[kSums];
  Plane* places[kSums];
  constexpr bool kOfBytes = bits_of(kElement) == 8;
  const auto addend = [&](u32 i) -> const Plane& {
    return *registers.planes(op[kSums + kA.registers() + kB.registers() + i]);
  };
  bool adds_in_place = !kOfBytes && registers.whole;
  for (u32 i = 0; i < kSums; ++i) adds_in_place &= &addend(i) == registers.destination(op[i]);
  for (u32 i = 0; i < kSums; ++i) {
    places[i] = adds_in_place ? registers.destination(op[i]) : &sums[i];
    if (!kOfBytes && !adds_in_place) sums[i] = addend(i);
  }
  kProductKernels.multiply_add(
      {a, reinterpret_cast<const float*>(b), kDepth, kColumns, places, !kOfBytes});
  if (adds_in_place) return;
  for (u32 i = 0; kOfBytes && i < kSums; ++i) {
    const Plane& integers = addend(i);
#pragma omp simd
    for (u32 lane = 0; lane < kWarpSize; ++lane)
      sums[i][lane] = integers[lane] + static_cast<s32>(std::bit_cast<float>(sums[i][lane]));
  }
  for (u32 i = 0; i < kSums; ++i) registers.write(*registers.destination(op[i]), sums[i]);
}

template <Element kElement, u16 kDepth>
Handler as_floats_for(u32 columns) {
  return columns == 8 ? vectorized<multiply_as_floats<kElement, 8, kDepth>>
                      : vectorized<multiply_as_floats<kElement, 16, kDepth>>;
}

// m8n8k4 on f64. Each four lanes hold a row of A, a column of B, and a row of the sums in pairs.
void multiply_doubles(Registers& registers, const Op& op) {
  const auto read = [&](u32 operand) {
    const Source<double> source{registers.planes(op[operand])};
    Doubles values;
#pragma omp simd
    for (u32 lane = 0; lane < kWarpSize; ++lane) values[lane] = source[lane];
    return values;
  };
  const Doubles a = read(2), b = read(3);
  Doubles sums[] = {read(4), read(5)};
  for (u32 i = 0; i < 2; ++i) {
    for (u32 k = 0; k < 4; ++k) {
      const double columns[] = {b[4 * i + k], b[8 + 4 * i + k], b[16 + 4 * i + k],
                                b[24 + 4 * i + k]};
      for (u32 row = 0; row < kWarpSize; row += 4) {
#pragma omp simd
        for (u32 j = 0; j < 4; ++j)
          sums[i][row + j] = std::fma(a[row + k], columns[j], sums[i][row + j]);
      }
    }
    Result<double> result;
#pragma omp simd
    for (u32 lane = 0; lane < kWarpSize; ++lane) result.set(lane, sums[i][lane]);
    registers.write(op[i], result);
  }
}

Handler handler_for(Product product) {
  using enum Element;
  const auto [rows, columns, depth] = product.shape;
  if (rows == 16 && product.c == kF32 && product.d == kF32 && product.a == product.b &&
      !product.sparse) {
    if (product.a == kF16 && depth == 16) return as_floats_for<kF16, 16>(columns);
    if (product.a == kBf16 && depth == 16) return as_floats_for<kBf16, 16>(columns);
    if (product.a == kTf32 && depth == 8) return as_floats_for<kTf32, 8>(columns);
  }
  if (rows == 16 && product.a == product.b && !product.sparse && !product.saturates) {
    if (product.a == kS8 && depth == 16) return as_floats_for<kS8, 16>(columns);
    if (product.a == kU8 && depth == 16) return as_floats_for<kU8, 16>(columns);
    if (product.a == kS8 && depth == 32) return vectorized<multiply_as_floats<kS8, 8, 32>>;
    if (product.a == kU8 && depth == 32) return vectorized<multiply_as_floats<kU8, 8, 32>>;
  }
  if (product.a == kF64 && rows == 8 && product.rounding == Rounding::kNearestEven)
    return vectorized<multiply_doubles>;
  return vectorized<multiply>;
}

// m8n8k4 on f16 is four products. Each belongs to four lanes in a row, which hold the first four
// rows of A and columns of B, and to those 16 lanes above them, which hold the rest.
void multiply_in_quad_pairs(Registers& registers, const Op& op) {
  const auto product = from_immediate<Product>(op.immediate);
  std::array<Doubles, 4> a, b;
  std::array<Doubles, 8> sums;
  for (u32 i = 0; i < 4; ++i) {
    a[i] = read_element(registers, op, op.destinations, Element::kF16, i);
    b[i] = read_element(registers, op, op.destinations + 2, Element::kF16, i);
  }
  const auto place_of = [](Element type, u32 lane, u32 index) {
    const u32 upper = lane / 16 * 4;
    if (type == Element::kF16) return std::pair(upper + lane % 4, index);
    return std::pair(upper + (lane & 1) + (index & 2), (index & 4) + (lane & 2) + (index & 1));
  };
  double c[4][8][8];
  for (u32 index = 0; index < 8; ++index) {
    const Doubles values = read_element(registers, op, op.destinations + 4, product.c, index);
    for (u32 lane = 0; lane < kWarpSize; ++lane) {
      const auto [row, column] = place_of(product.c, lane, index);
      c[lane / 4 % 4][row][column] = values[lane];
    }
  }
  for (u32 index = 0; index < 8; ++index) {
    sums[index] = each_lane([&](u32 lane) {
      const auto factor = [&](const std::array<Doubles, 4>& matrix, bool lane_has_line, u32 line,
                              u32 k) {
        const u32 quad = line / 4 * 16 + (lane & 12);
        return lane_has_line ? matrix[k][quad + line % 4] : matrix[line % 4][quad + k];
      };
      const auto [row, column] = place_of(product.d, lane, index);
      double sum = c[lane / 4 % 4][row][column];
      for (u32 k = 0; k < 4; ++k) {
        sum += factor(a, product.a_row_major, row, k) * factor(b, !product.b_row_major, column, k);
      }
      return sum;
    });
  }
  write_result(registers, op, product, [&](u32 index) { return sums[index]; });
}

void append(std::vector<Typed>& to, std::span<const Operand> registers, Type type) {
  for (const Operand& operand : registers) to.push_back({operand, type});
}

void emit_quad_pairs(Decoder& decoder, Product product) {
  const auto accumulator = [&](std::size_t index, Element type) {
    require(decoder, type == Element::kF16 || type == Element::kF32);
    return std::span(vector_operand(decoder, index, bits_of(type) / 4).elements);
  };
  std::vector<Typed> destinations, sources;
  append(destinations, accumulator(0, product.d), Type::kB32);
  append(sources, vector_operand(decoder, 1, 2).elements, Type::kB32);
  append(sources, vector_operand(decoder, 2, 2).elements, Type::kB32);
  append(sources, accumulator(3, product.c), Type::kB32);
  decoder.emit_for_whole_warp(vectorized<multiply_in_quad_pairs>, destinations, sources,
                              Flow::kComputes, to_immediate(product));
}

void take_sparsity(const Decoder& decoder, Product& product) {
  const u32 row_bits = product.shape.k * bits_of(product.a);
  const u64 selector = literal_at(decoder, 5).value_or(4);
  require(decoder, product.shape.m == 16 && (row_bits == 256 || row_bits == 512) &&
                       bits_of(product.a) > 1 && selector < 4);
  product.sparse = true;
  product.selector = selector;
}

void decode_product(Decoder& decoder, bool names_factors) {
  Product product{};
  product.shape = take_shape(decoder);
  product.d = take_element(decoder);
  product.a = names_factors ? take_element(decoder) : Element::kF16;
  product.b = names_factors ? take_element(decoder) : Element::kF16;
  product.c = take_element(decoder);
  take_sync_aligned(decoder);
  product.a_row_major = take_row_major(decoder);
  product.b_row_major = take_row_major(decoder);
  if (product.shape.m == 8 && product.shape.k == 4 && product.a == Element::kF16) {
    return emit_quad_pairs(decoder, product);
  }
  const Element d = product.d;
  require(decoder,
          d == Element::kF16 || d == Element::kF32 || d == Element::kF64 || d == Element::kS32);
  require(decoder, is_integer(product.a) == is_integer(d) &&
                       is_integer(product.b) == is_integer(d) &&
                       is_integer(product.c) == is_integer(d));
  if (d == Element::kF64)
    product.rounding = take_rounding(decoder).value_or(Rounding::kNearestEven);
  product.saturates = d == Element::kS32 && decoder.take("satfinite");
  product.counts_differences = decoder.take("popc") && decoder.take_one_of({"and", "xor"}) == 1;

  std::vector<Typed> destinations, sources;
  const auto add = [&](std::vector<Typed>& to, std::size_t index, const Fragment& fragment) {
    append(to, registers_of(decoder, index, fragment).first(fragment.registers()),
           fragment.register_type());
  };
  if (decoder.take_one_of({"sp", "sp::ordered_metadata"})) take_sparsity(decoder, product);
  add(destinations, 0, {product.shape, Role::kAccumulator, d});
  add(sources, 1, fragment_of_a(product));
  if (product.sparse) sources.push_back({decoder.operand(4), Type::kB32});
  add(sources, 2, {product.shape, Role::kB, product.b});
  add(sources, 3, {product.shape, Role::kAccumulator, product.c});
  decoder.emit_for_whole_warp(handler_for(product), destinations, sources, Flow::kComputes,
                              to_immediate(product));
}

void decode_mma(Decoder& decoder) { decode_product(decoder, true); }

constexpr InstructionForm kForms[] = {
    {Opcode::kMma, decode_mma,
     "all shapes of sm_90, dense and .sp, on f16, bf16, tf32, f64, e4m3, e5m2, s8, u8, s4, u4, b1"},
};

}  // namespace

// On f16, wmma.mma names only the types of D and C.
void decode_wmma_product(Decoder& decoder) {
  const auto count = [&](std::string_view type) {
    return std::ranges::count(decoder.modifiers_left(), type);
  };
  decode_product(decoder, count("f16") + count("f32") + count("bf16") + count("tf32") != 2);
}

Forms matrix_forms() { return kForms; }

}  // namespace gridlock::machine::arithmetic
