// The tensor-core instructions.
#include <fmt/core.h>

#include "conformance/case.h"

namespace gridlock::conformance {
namespace {

// Tensor cores truncate their sums, where gridlock rounds once. The operands here are below 2, and
// the results mostly below 16.
constexpr Tolerance kSumInF32{0, 0x1p-16};
constexpr Tolerance kSumInF16{0x1p-10, 0x1p-16};

struct Registers {
  const char* domain;
  unsigned count;
};

void add_product(Cases& cases, const std::string& opcode, Registers d, Registers a, Registers b,
                 Registers c, Tolerance tolerance = {}, std::string_view more_operands = "") {
  cases.add(fmt::format("{} {}, {}, {}, {}{}", opcode, register_list("d", 0, d.count),
                        register_list("s", 0, a.count), register_list("s", a.count, b.count),
                        register_list("s", a.count + b.count, c.count), more_operands),
            fmt::format("{}*{} = {}*{} {}*{} {}*{}", d.domain, d.count, a.domain, a.count, b.domain,
                        b.count, c.domain, c.count),
            tolerance, 32);
}

void add_mma(Cases& cases) {
  const auto add = [&](unsigned m, unsigned k, unsigned bits, const char* types, const char* a,
                       const char* b, Registers c, Tolerance tolerance = {}) {
    const unsigned per_register = 32 * std::max(32 / bits, 1U);
    add_product(cases, fmt::format("mma.sync.aligned.m{}n8k{}.row.col.{}", m, k, types), c,
                {a, m * k / per_register}, {b, 8 * k / per_register}, c, tolerance);
  };
  const Registers f32{"small_f32", 4};
  for (const unsigned k : {8, 16}) {
    add(16, k, 16, "f32.f16.f16.f32", "small_f16", "small_f16", f32, kSumInF32);
    add(16, k, 16, "f16.f16.f16.f16", "small_f16", "small_f16", {"small_f16", 2}, kSumInF16);
    add(16, k, 16, "f32.bf16.bf16.f32", "small_bf16", "small_bf16", f32, kSumInF32);
    add(16, k / 2, 32, "f32.tf32.tf32.f32", "small_f32", "small_f32", f32, kSumInF32);
  }
  for (const unsigned k : {16, 32}) {
    add(16, k, 8, "f32.e4m3.e5m2.f32", "small_e4m3", "small_e5m2", f32, kSumInF32);
    add(16, k, 8, "f32.e5m2.e4m3.f32", "small_e5m2", "small_e4m3", f32, kSumInF32);
  }
  add(8, 4, 64, "f64.f64.f64.f64", "small_f64", "small_f64", {"small_f64", 2});
  for (const unsigned k : {4, 8, 16})
    add(16, k, 64, "f64.f64.f64.f64", "small_f64", "small_f64", {"small_f64", 4});
  for (const auto& [m, k_bits] :
       {std::pair(8U, 128U), std::pair(16U, 128U), std::pair(16U, 256U)}) {
    const Registers s32{"s32", m / 4};
    add(m, k_bits / 8, 8, "<|satfinite.>s32.<s8|u8>.<s8|u8>.s32", "b32", "b32", s32);
    add(m, k_bits / 4, 4, "s32.<s4|u4>.<s4|u4>.s32", "b32", "b32", s32);
    add(m, k_bits, 1, "s32.b1.b1.s32.<and|xor>.popc", "b32", "b32", s32);
  }
  const Registers half2{"small_f16", 2}, half4{"small_f16", 4}, single8{"small_f32", 8};
  const std::string quad_pairs = "mma.sync.aligned.m8n8k4.<row|col>.<row|col>.";
  add_product(cases, quad_pairs + "f32.f16.f16.f32", single8, half2, half2, single8, kSumInF32);
  add_product(cases, quad_pairs + "f32.f16.f16.f16", single8, half2, half2, half4, kSumInF32);
  add_product(cases, quad_pairs + "f16.f16.f16.f16", half4, half2, half2, half4, kSumInF16);
}

void add_sparse_mma(Cases& cases) {
  // Each nibble of the metadata keeps the first or the second two of four, or one of each two.
  const std::string pairs = "and.b32 word, s0, 0x11111111; mad.lo.u32 word, word, 10, 0x44444444; ";
  const std::string singles = "and.b32 word, s0, 0x55555555; or.b32 word, word, 0x88888888; ";
  const auto add = [&](const std::string& metadata, const char* form, Registers factors,
                       const char* selectors) {
    const bool integers = factors.domain == std::string_view("b32");
    const Registers sums{integers ? "s32" : "small_f32", 4};
    add_product(cases,
                fmt::format("{}mma.sp::ordered_metadata.sync.aligned.row.col.{}", metadata, form),
                sums, factors, factors, sums, integers ? Tolerance{} : kSumInF32,
                fmt::format(", word, <{}>", selectors));
  };
  for (const std::string& metadata : {pairs, singles}) {
    add(metadata, "m16n8k16.f32.f16.f16.f32", {"small_f16", 2}, "0|1|2|3");
    add(metadata, "m16n8k32.f32.bf16.bf16.f32", {"small_bf16", 4}, "0|1");
    add(metadata, "<m16n8k32.s32.s8.u8.s32|m16n8k64.s32.s4.u4.s32>", {"b32", 2}, "0|1");
    add(metadata, "<m16n8k64.s32.s8.u8.s32|m16n8k128.s32.s4.u4.s32>", {"b32", 4}, "0");
    add(metadata, "m16n8k64.f32.e4m3.e4m3.f32", {"small_e4m3", 4}, "0");
  }
  add(pairs, "m16n8k8.f32.tf32.tf32.f32", {"small_bf16", 2}, "0|3");
  add(pairs, "m16n8k16.f32.tf32.tf32.f32", {"small_bf16", 4}, "0|1");
}

// These fill 2 KiB of `tile` from the sources, and read it back into d0 to d7.
std::string fill_tile() {
  std::string code = "mad.lo.u32 word, thread, 64, tile; ";
  for (int i = 0; i < 8; ++i) code += fmt::format("st.shared.b64 [word+{}], s{}; ", 8 * i, i);
  return code + "bar.sync 0; ";
}

std::string read_tile() {
  std::string code = "; bar.sync 0";
  for (int i = 0; i < 8; ++i) code += fmt::format("; ld.shared.b64 d{}, [word+{}]", i, 8 * i);
  return code;
}

void add_matrix_moves(Cases& cases) {
  const std::string rows = fill_tile() +
                           ".reg .b32 row; mul.lo.u32 row, thread, 37; and.b32 row, row, 63; "
                           "mad.lo.u32 row, row, 16, tile; ";
  for (const unsigned count : {1, 2, 4}) {
    const std::string form = fmt::format("sync.aligned.m8n8.x{}<|.trans>", count);
    const std::string loaded = register_list("d", 0, count),
                      results = fmt::format("b32*{} = noise*8", count);
    cases.add(fmt::format("{}ldmatrix.{}.shared.b16 {}, [row+16]", rows, form, loaded), results, {},
              32);
    cases.add(
        fmt::format(
            "{}.reg .b64 p; cvt.u64.u32 p, row; cvta.shared.u64 p, p; ldmatrix.{}.b16 {}, [p]",
            rows, form, loaded),
        results, {}, 32);
    cases.add(fmt::format("{}stmatrix.{}.shared.b16 [row], {}{}", rows, form,
                          register_list("s", 8, count), read_tile()),
              "b64*8 = noise*8 b32*4", {}, 32);
  }
  cases.add("movmatrix.sync.aligned.m8n8.trans.b16", "b32 = b32", {}, 32);
}

// With its default stride, then with a longer one and a generic address.
void add_wmma_load(Cases& cases, const std::string& form, const char* type, Registers fragment,
                   unsigned stride) {
  const std::string loaded = register_list("d", 0, fragment.count);
  const std::string signature = fmt::format("{}*{} = noise*24", fragment.domain, fragment.count);
  cases.add(fmt::format("wmma.load.{}.global.{} {}, [inputs]", form, type, loaded), signature, {},
            32);
  cases.add(fmt::format("wmma.load.{}.{} {}, [inputs+32], {}", form, type, loaded, stride),
            signature, {}, 32);
}

void add_wmma_accumulator(Cases& cases, const std::string& shape, const char* type,
                          Registers fragment) {
  add_wmma_load(cases, "c.sync.aligned.<row|col>." + shape, type, fragment, 48);
  cases.add(fmt::format("{}wmma.store.d.sync.aligned.<row|col>.{}.shared.{} [tile], {}{}{}",
                        fill_tile(), shape, type, register_list("s", 8, fragment.count),
                        shape == "m16n16k16" ? ", 24" : "", read_tile()),
            fmt::format("b64*8 = noise*8 {}*{}", fragment.domain, fragment.count), {}, 32);
}

void add_wmma_of_depth_16(Cases& cases, unsigned m, unsigned n) {
  const std::string shape = fmt::format("m{}n{}k16", m, n);
  for (const auto& [matrix, length] : {std::pair('a', m), std::pair('b', n)}) {
    const std::string form = fmt::format("{}.sync.aligned.<row|col>.{}", matrix, shape);
    add_wmma_load(cases, form, "f16", {"b32", 8}, 48);
    add_wmma_load(cases, form, "bf16", {"b32", length / 4}, 48);
    add_wmma_load(cases, form, "s8", {"b32", length / 8}, 48);
  }
  add_wmma_accumulator(cases, shape, "f16", {"b32", 4});
  add_wmma_accumulator(cases, shape, "<f32|s32>", {"b32", 8});
  const std::string mma = fmt::format("wmma.mma.sync.aligned.<row.col|col.row>.{}.", shape);
  const Registers half8{"small_f16", 8}, half4{"small_f16", 4}, single8{"small_f32", 8};
  add_product(cases, mma + "f32.f32", single8, half8, half8, single8, kSumInF32);
  add_product(cases, mma + "f32.f16", single8, half8, half8, half4, kSumInF32);
  add_product(cases, mma + "f16.f32", half4, half8, half8, single8, kSumInF16);
  add_product(cases, mma + "f16.f16", half4, half8, half8, half4, kSumInF16);
  add_product(cases, mma + "f32.bf16.bf16.f32", single8, {"small_bf16", m / 4},
              {"small_bf16", n / 4}, single8, kSumInF32);
  add_product(cases, mma + "s32.<s8.s8|u8.u8>.s32<|.satfinite>", {"s32", 8}, {"b32", m / 8},
              {"b32", n / 8}, {"s32", 8});
}

void add_other_wmma(Cases& cases) {
  const Registers single4{"small_f32", 4}, single8{"small_f32", 8}, word{"b32", 1}, sums{"s32", 2};
  add_wmma_load(cases, "<a|b>.sync.aligned.<row|col>.m16n16k8", "tf32", {"b32", 4}, 48);
  add_wmma_accumulator(cases, "m16n16k8", "f32", {"b32", 8});
  add_product(cases, "wmma.mma.sync.aligned.row.col.m16n16k8.f32.tf32.tf32.f32", single8, single4,
              single4, single8, kSumInF32);
  add_wmma_load(cases, "<a|b>.sync.aligned.<row|col>.m8n8k4", "f64", {"b64", 1}, 48);
  add_wmma_accumulator(cases, "m8n8k4", "f64", {"b64", 2});
  add_product(cases, "wmma.mma.sync.aligned.row.col.m8n8k4<|.rz|.rp>.f64.f64.f64.f64", {"f64", 2},
              {"small_f64", 1}, {"small_f64", 1}, {"small_f64", 2});
  add_wmma_load(cases, "<a.sync.aligned.row|b.sync.aligned.col>.m8n8k32", "u4", word, 96);
  add_wmma_load(cases, "<a.sync.aligned.row|b.sync.aligned.col>.m8n8k128", "b1", word, 384);
  add_wmma_accumulator(cases, "<m8n8k32|m8n8k128>", "s32", sums);
  add_product(cases, "wmma.mma.sync.aligned.row.col.m8n8k32.s32.<s4.s4|u4.u4>.s32", sums, word,
              word, sums);
  add_product(cases, "wmma.mma.<and|xor>.popc.sync.aligned.row.col.m8n8k128.s32.b1.b1.s32", sums,
              word, word, sums);
}

}  // namespace

Cases matrix_cases() {
  Cases cases;
  add_mma(cases);
  add_sparse_mma(cases);
  add_matrix_moves(cases);
  add_wmma_of_depth_16(cases, 16, 16);
  add_wmma_of_depth_16(cases, 32, 8);
  add_wmma_of_depth_16(cases, 8, 32);
  add_other_wmma(cases);
  return cases;
}

}  // namespace gridlock::conformance
