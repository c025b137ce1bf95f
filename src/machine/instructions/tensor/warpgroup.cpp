// wgmma and setmaxnreg. A product is three operations. In the first, the four warps meet, and the
// last of them reads shared memory for all. In the second, each warp learns whether any of that was
// undefined. In the third, it multiplies its own 16 rows.
#include <fmt/core.h>

#include "base/half_float.h"
#include "isa/decode/program_builder.h"
#include "machine/instructions/async/completion.h"
#include "machine/instructions/memory/modifiers.h"
#include "machine/instructions/tensor/factors.h"
#include "machine/instructions/tensor/outer_products.h"
#include "machine/port/ordering.h"

namespace gridlock::machine::arithmetic {
namespace {

constexpr u32 kRowsOfWarp = 16, kRows = kWarpgroupWarps * kRowsOfWarp;
constexpr u32 kMaxColumns = 256, kMaxK = 256, kMaxSums = kMaxColumns / 2;
constexpr u32 kDenseDepth = 2;

// An operation's immediate.
struct Product {
  u16 n;
  Element a;
  Element b;
  Element d;
  bool a_in_registers : 1;
  bool transposes_a : 1;
  bool transposes_b : 1;
  bool negates : 1;
  bool saturates : 1;
  bool sparse : 1;
  u8 selector : 2;
  u16 spare;  // so that no bit is padding, since warps compare their immediates

  Factor factor_a(u32 rows) const { return {a, rows, kDenseDepth, transposes_a, false}; }
  Factor factor_b() const {
    return {b, n, sparse ? 2 * kDenseDepth : kDenseDepth, transposes_b, true};
  }
};
static_assert(sizeof(Product) == sizeof(u64));

ProductFactors& factors_of(const Execution& x) {
  return x.block->factors[x.warp->index / kWarpgroupWarps];
}

// Each warp reads its own rows of A, and all read B.
void read_factor(Execution& x, const Op& op, const Factor& factor, u64 descriptor,
                 std::vector<float> ProductFactors::Values::*member) {
  std::array<u32, 2 * kDenseDepth * kMaxColumns> addresses;
  std::array<port::Chunk, addresses.size()> chunks;
  std::vector<port::Chunk> with_ones;
  find_chunks(*x.grid, factor, descriptor, addresses.data());
  ProductFactors& factors = factors_of(x);
  const u32 parts = factor.is_b ? 1 : kWarpgroupWarps, count = factor.chunks() / parts;
  Factor part = factor;
  part.lines /= parts;
  Actor actor = x.actor(op.site, kAllLanes);
  actor.warp -= actor.warp->index % kWarpgroupWarps;
  for (ProductFactors::Values& values : factors.values) {
    if ((values.*member).size() < factor.lines * factor.k())
      (values.*member).resize(factor.lines * factor.k());
  }
  for (u32 i = 0; i < parts; ++i, ++actor.warp) {
    const std::optional<MemoryPlace> undefined =
        port::load_chunks(x, actor, kWarpgroupWarps / parts, {&addresses[i * count], count},
                          chunks.data(), with_ones);
    const u32 first = i * part.lines * factor.k();
    unpack(part, chunks.data(), &(factors.values[0].*member)[first]);
    if (undefined && !factors.undefined) {
      factors.undefined = undefined;
      factors.values[1] = factors.values[0];
    }
    if (factors.undefined)
      unpack(part, undefined ? with_ones.data() : chunks.data(),
             &(factors.values[1].*member)[first]);
  }
}

// Sources: the descriptors of B and of A.
void read_factors(Registers& registers, const Op& op) {
  Execution& x = execution(registers);
  const auto product = from_immediate<Product>(op.immediate);
  const auto descriptor = [&](u32 source) { return x.read<u64>(op[source])[first_lane(x.active)]; };
  factors_of(x).undefined.reset();
  read_factor(x, op, product.factor_b(), descriptor(0), &ProductFactors::Values::b);
  if (!product.a_in_registers)
    read_factor(x, op, product.factor_a(kRows), descriptor(1), &ProductFactors::Values::a);
  x.work += product.n;
}

// Its destination is zero, but undefined if some byte of the factors is. A check that then tries
// another value in it gets the product of other bytes, and so sees which sums depend on them.
void choose_factors(Registers& registers, const Op& op) {
  Execution& x = execution(registers);
  x.write(op[0], Result<u32>{});
  if (const std::optional<MemoryPlace>& byte = factors_of(x).undefined)
    port::use_undefined_factor(x, op, *byte);
}

// The warp's rows, as OuterProducts::a. `source` is the operand after the accumulators.
void spread_a(const Execution& x, const Op& op, Product product, u32 source, const float* in_memory,
              Plane* planes) {
  const Factor factor = product.factor_a(kRowsOfWarp);
  const u32 kept = factor.k();
  float unpacked[kRowsOfWarp * kMaxK];
  const float* values = unpacked;
  if (product.a_in_registers) {
    // Each register is a core matrix.
    const Plane cores[] = {*x.planes(op[source]), *x.planes(op[source + 2]),
                           *x.planes(op[source + 1]), *x.planes(op[source + 3])};
    unpack(factor, reinterpret_cast<const port::Chunk*>(cores), unpacked);
    source += std::size(cores);
  } else {
    values = in_memory + x.warp->index % kWarpgroupWarps * kRowsOfWarp * kept;
  }
  const u32 sign = product.negates ? 1U << 31 : 0;
  if (product.sparse) {
    const Sparsity sparsity{bits_of(product.a), kept, product.selector, *x.planes(op[source])};
    std::fill_n(planes, 4 * kept, Plane{});
    for (u32 row = 0; row < kRowsOfWarp; ++row) {
      for (u32 i = 0; i < kept; ++i) {
        const u32 bits = std::bit_cast<u32>(values[(row / 8 * kept + i) * 8 + row % 8]) ^ sign;
        std::fill_n(&planes[2 * sparsity.column_of(row, i) + row / 8][row % 8 * 4], 4, bits);
      }
    }
    return;
  }
  for (u32 i = 0; i < 2 * kept; ++i) {
    const float* const rows = values + (i % 2 * kept + i / 2) * 8;
#pragma omp simd
    for (u32 row = 0; row < 8; ++row) {
      const u32 bits = std::bit_cast<u32>(rows[row]) ^ sign;
      for (u32 lane = 0; lane < 4; ++lane) planes[i][4 * row + lane] = bits;
    }
  }
}

// Sums of halves and of integers: the products are exact as floats, and are added afterwards.
void add_products(Registers& registers, const Op& op, Product product, const Plane* products,
                  bool accumulates) {
  const auto product_at = [&](u32 index, u32 lane) {
    return std::bit_cast<float>(products[index][lane]);
  };
  for (u32 i = 0; i < op.destinations; ++i) {
    const Plane old = accumulates ? *registers.planes(op[i]) : Plane{};
    Plane& sums = *registers.destination(op[i]);
    if (product.d == Element::kF16) {
      for (u32 lane = 0; lane < kWarpSize; ++lane) {
        sums[lane] = float_to_f16(f16_to_float(old[lane]) + product_at(2 * i, lane)) |
                     u32{float_to_f16(f16_to_float(old[lane] >> 16) + product_at(2 * i + 1, lane))}
                         << 16;
      }
      continue;
    }
    for (u32 lane = 0; lane < kWarpSize; ++lane) {
      const s64 sum = s64{static_cast<s32>(old[lane])} + static_cast<s32>(product_at(i, lane));
      sums[lane] = product.saturates ? std::clamp<s64>(sum, INT32_MIN, INT32_MAX) : sum;
    }
  }
}

// Sources: the accumulators, A if it is in registers, the metadata if it is sparse, whether to
// accumulate, and what choose_factors() gave.
void multiply(Registers& registers, const Op& op) {
  Execution& x = execution(registers);
  const auto product = from_immediate<Product>(op.immediate);
  const u32 end = op.destinations + op.sources;
  const bool accumulates = x.read<bool>(op[end - 2])[0];
  const ProductFactors::Values& values = factors_of(x).values[x.read<bool>(op[end - 1])[0] ? 1 : 0];
  Plane a[2 * kMaxK], products[kMaxSums];
  spread_a(x, op, product, 2 * op.destinations, values.a.data(), a);
  const bool in_place = product.d == Element::kF32;
  Plane* sums[kMaxSums];
  for (u32 i = 0; i < product.n / 2U; ++i) sums[i] = in_place ? x.destination(op[i]) : &products[i];
  kProductKernels.multiply_add(
      {a, values.b.data(), product.factor_b().k(), product.n, sums, in_place && accumulates});
  if (!in_place) add_products(x, op, product, products, accumulates);
}

void fence(Registers& registers, const Op& op) { port::fence(execution(registers), op); }

void take_types(Decoder& decoder, Product& product) {
  using enum Element;
  const Element d = product.d = take_element(decoder), a = product.a = take_element(decoder),
                b = product.b = take_element(decoder);
  const bool are_bytes = bits_of(a) == 8 && bits_of(b) == 8 && is_integer(a) == is_integer(b);
  const bool has_half_sums = a == kF16 || a == kE4m3 || a == kE5m2;
  require(decoder, are_bytes || (a == b && (a == kF16 || a == kBf16 || a == kTf32 || a == kB1)));
  require(decoder, is_integer(a) ? d == kS32 : d == kF32 || (d == kF16 && has_half_sums));
  require(decoder, a != kB1 || (decoder.take("and") && decoder.take("popc") && !product.sparse));
  product.saturates = d == kS32 && decoder.take("satfinite");
  product.n = 8;
  const u32 k = product.factor_b().k();
  while (!decoder.take(fmt::format("m{}n{}k{}", kRows, product.n, k)))
    require(decoder, (product.n += 8) <= kMaxColumns);
}

// The literals after scale-d, from the operand `next` on.
void take_signs_and_layouts(const Decoder& decoder, u32 next, Product& product) {
  const auto is_other_than = [&](u64 usual, u64 other) {
    const std::optional<u64> value = literal_at(decoder, next++);
    require(decoder, value == usual || value == other);
    return value == other;
  };
  if (!is_integer(product.a)) {
    const bool negates_a = is_other_than(1, ~u64{0});
    product.negates = negates_a != is_other_than(1, ~u64{0});
  }
  if (bits_of(product.a) == 16) {
    product.transposes_a = !product.a_in_registers && is_other_than(0, 1);
    product.transposes_b = is_other_than(0, 1);
  }
  require(decoder, next == decoder.operand_count());
}

void decode_product(Decoder& decoder) {
  Product product{};
  product.sparse = decoder.take("sp");
  product.a_in_registers = decoder.operand(1).kind == Operand::Kind::kVector;
  take_types(decoder, product);
  const std::vector<Typed> sums =
      elements_of(decoder, decoder.operand(0), Type::kB32, product.n * bits_of(product.d) / 64);
  std::vector<Typed> descriptors{{decoder.operand(2), Type::kU64}}, sources = sums;
  if (product.a_in_registers) {
    std::ranges::copy(elements_of(decoder, decoder.operand(1), Type::kB32, 4),
                      std::back_inserter(sources));
  } else {
    descriptors.push_back({decoder.operand(1), Type::kU64});
  }
  u32 next = 3;
  if (product.sparse) {
    sources.push_back(word(decoder.operand(next++)));
    const u64 selector = literal_at(decoder, next++).value_or(2);
    require(decoder, selector < (bits_of(product.a) == 8 ? 1U : 2U));
    product.selector = selector;
  }
  sources.push_back({decoder.operand(next++), Type::kPred});
  take_signs_and_layouts(decoder, next, product);

  const Site read{.kind = Site::Kind::kLoad,
                  .space = ptx::Space::kShared,
                  .async = Async::kProduct,
                  .proxy = Proxy::kAsync,
                  .size = port::kChunkBytes,
                  .element_size = port::kChunkBytes};
  const Typed choice = sources.emplace_back(word(decoder.temporary(Type::kU32)));
  emit_described(decoder, read, Control::kWarpgroup, read_factors, {}, descriptors,
                 to_immediate(product));
  emit_described(decoder, {.async = Async::kProduct}, Control::kNone, choose_factors, {choice}, {});
  emit_described(decoder, {.kind = Site::Kind::kProduct, .aligned = true}, Control::kWholeWarp,
                 vectorized<multiply>, sums, sources, to_immediate(product));
  decoder.set_flow(Flow::kComputes);
  decoder.builder().program().has_products = true;
}

void decode_wgmma(Decoder& decoder) {
  take_sync_aligned(decoder);
  if (decode_groups(decoder, Async::kProduct)) return;
  if (decoder.take("fence"))
    return emit_described(decoder, {.kind = Site::Kind::kProductFence}, Control::kWholeWarp, fence,
                          {}, {});
  require(decoder, decoder.take("mma_async"));
  decode_product(decoder);
}

// PTX has as many registers as it likes, so their number changes nothing.
void decode_register_count(Decoder& decoder) {
  take_sync_aligned(decoder);
  const u64 count = literal_at(decoder, 0).value_or(0);
  require(decoder, decoder.take_one_of({"inc", "dec"}) && decoder.take_type() == Type::kU32 &&
                       count >= 24 && count <= 256 && count % 8 == 0);
}

}  // namespace

Forms warpgroup_forms() {
  static constexpr InstructionForm kForms[] = {
      {Opcode::kWgmma, decode_wgmma,
       "all shapes and types, dense and .sp; .fence, .commit_group, .wait_group"},
      {Opcode::kSetmaxnreg, decode_register_count, "with no effect, since PTX counts no registers"},
  };
  return kForms;
}

}  // namespace gridlock::machine::arithmetic
