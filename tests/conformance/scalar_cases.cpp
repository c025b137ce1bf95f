// Instructions that compute within a lane.
#include <fmt/core.h>

#include <tuple>

#include "conformance/case.h"

namespace gridlock::conformance {
namespace {

constexpr Tolerance kAnyNan{.any_nan = true};
constexpr Tolerance kFlushed{.flushes_early = true};

void add_moves(Cases& cases) {
  cases.add("mov.<pred|b16|b32|b64|f32|f64>", "T = T");
  cases.add("mov.b32 d0, {s0, s1}", "b32 = b16*2");
  cases.add("mov.b64 d0, {s0, s1}", "b64 = b32*2");
  cases.add("mov.b64 d0, {s0, s1, s2, s3}", "b64 = b16*4");
  cases.add("mov.b32 {d0, d1}, s0", "b16*2 = b32");
  cases.add("mov.b64 {d0, d1}, s0", "b32*2 = b64");
  cases.add("mov.b64 {d0, _, d1, d2}, s0", "b16*3 = b64");
  cases.add(".reg .b8 a, b, c, d; mov.b32 {a, b, c, d}, s0; mov.b32 d0, {c, a, d, b}", "b32 = b32");
  cases.add(".reg .b128 q; mov.b128 q, {s0, s1}; mov.b128 {d1, d0}, q", "b64*2 = b64*2");
  cases.add(".reg .v2 .b32 v; mov.v2.b32 v, {s0, s1}; sub.u32 d0, v.y, v.x", "b32 = b32*2");
  cases.add("mov.b32 d0, <(1 + 2) * 010 - 0x7|-7 / 2|~0b101 & 255|0f3FC00000>", "b32 =");
  cases.add("mov.f32 d0, <1.5e-3|-0.1|0d3FF0000000000001>", "f32 =");
  cases.add("selp.<b16|b32|f32|b64|f64>", "T = T T pred");
  cases.add("slct.<b16|b32|b64>.<s32|f32>", "D = D D T");
  cases.add("slct.ftz.b32.f32", "D = D D T");
  cases.add("prmt.b32<|.f4e|.b4e|.rc8|.ecl|.ecr|.rc16>", "T = T*3");
  cases.add("mov.b64 d0, s0; @s2 add.s64 d0, d0, s1", "s64 = s64 s64 pred");
  cases.add("mov.b32 d0, s0; mov.b32 d1, s0; @!s2 mov.b64 {d0, d1}, s1", "b32*2 = b32 b64 pred");
}

void add_integer_arithmetic(Cases& cases) {
  cases.add("<add|sub|mul.lo|mul.hi|div|rem|min|max>.<u16|u32|u64|s16|s32|s64>", "T = T T");
  cases.add("<mad.lo|mad.hi|sad>.<u16|u32|u64|s16|s32|s64>", "T = T*3");
  cases.add("<abs|neg>.<s16|s32|s64>", "T = T");
  cases.add("<add|min|max>.<u16x2|s16x2>", "T = T T");
  cases.add("<min|max>.relu.<s32|s16x2>", "T = T T");
  cases.add("<add|sub>.sat.s32", "T = T T");
  cases.add("<mad|mad24>.hi.sat.s32", "T = T*3");
  cases.add("mul.wide.<u16|s16>", "b32 = T T");
  cases.add("mul.wide.<u32|s32>", "b64 = T T");
  cases.add("mul.wide.<u32|s32> d0, s0, <1|4|12|-4|1073741824|0x80000000>", "b64 = T");
  cases.add("mad.wide.<u16|s16>", "b32 = T T b32");
  cases.add("mad.wide.<u32|s32>", "b64 = T T b64");
  cases.add("mad.wide.<u32|s32> d0, s0, <1|8|12>, s1", "b64 = T b64");
  cases.add("mul24.<lo|hi>.<u32|s32>", "T = T T");
  cases.add("mad24.<lo|hi>.<u32|s32>", "T = T*3");
  cases.add("<dp4a|dp2a.lo|dp2a.hi>.<u32|s32>.<u32|s32>", "T = bytes bytes T");
  for (const char* type : {"u32", "s32", "u64", "s64"}) {
    cases.add(
        fmt::format(
            "<add|sub>.cc.{0} d0, s0, s1; <addc|subc>.cc.{0} d1, s2, s3; <addc|subc>.{0} d2, 0, 0",
            type),
        "T*3 = T*4");
    cases.add(fmt::format("mad.<lo|hi>.cc.{0} d0, s0, s1, s2; madc.<lo|hi>.cc.{0} d1, s0, s1, s3; "
                          "madc.lo.{0} d2, s0, 0, 0",
                          type),
              "T*3 = T*4");
  }
}

void add_bits(Cases& cases) {
  cases.add("<and|or|xor>.<pred|b16|b32|b64>", "T = T T");
  cases.add("not.pred", "T = T");
  cases.add("<not|cnot>.<b16|b32|b64>", "T = T");
  cases.add("lop3.b32 d0, s0, s1, s2, <0|0x1a|0x96|0xe8|(0xf0 & 0xcc) ^ 0xaa>", "T = T*3");
  cases.add("lop3.<and|or>.b32 d0|d1, s0, s1, s2, 0x80, s3", "T pred = T*3 pred");
  for (const char* amount : {"count", "u32"}) {
    cases.add("<shl|shr>.<b16|b32|b64>", fmt::format("T = T {}", amount));
    cases.add("shr.<s16|s32|s64>", fmt::format("T = T {}", amount));
    cases.add("shf.<l|r>.<clamp|wrap>.b32", fmt::format("T = T T {}", amount));
    cases.add("szext.<clamp|wrap>.<u32|s32>", fmt::format("T = T {}", amount));
    cases.add("bmsk.<clamp|wrap>.b32", fmt::format("T = {}*2", amount));
    cases.add("bfe.<u32|s32>", fmt::format("T = T {}*2", amount));
    cases.add("bfi.b32", fmt::format("T = T T {}*2", amount));
  }
  cases.add("<shl.b32|shr.u32|shr.s32|shl.b64|shr.u64|shr.s64> d0, s0, <0|2|31|32|40|64>", "T = T");
  cases.add("bfe.<u64|s64>", "T = T count*2");
  cases.add("bfi.b64", "T = T T count*2");
  cases.add("<popc|clz>.<b32|b64>", "u32 = T");
  cases.add("bfind<|.shiftamt>.<u32|s32|u64|s64>", "u32 = T");
  cases.add("brev.<b32|b64>", "T = T");
  cases.add("sub.s32 s2, s2, 16; fns.b32 d0, s0, s1, s2", "b32 = b32 lane lane");
}

void add_comparisons(Cases& cases, const std::string& relations, const std::string& types) {
  cases.add(fmt::format("setp.<{}>.<{}>", relations, types), "pred = T T");
  cases.add(fmt::format("setp.lt.<and|or|xor>.<{}> d0|d1, s0, s1, !s2", types),
            "pred*2 = T T pred");
  cases.add(fmt::format("set.le.<u32|s32|f32>.<{}>", types), "D = T T");
  cases.add(fmt::format("set.gt.xor.u32.<{}>", types), "D = T T pred");
}

void add_single_and_double(Cases& cases) {
  cases.add("<add|sub|mul><|.rz|.rm|.rp><|.sat>.f32", "T = T T");
  cases.add("<add|sub|mul><|.rz|.rm|.rp>.ftz<|.sat>.f32", "T = T T", kFlushed);
  cases.add("fma.<rn|rz|rm|rp><|.sat>.f32", "T = T*3");
  cases.add("fma.<rn|rz|rm|rp>.ftz<|.sat>.f32", "T = T*3", kFlushed);
  cases.add("mad.rn.f32", "T = T*3");
  cases.add("div.<rn|rz|rm|rp>.f32", "T = T T");
  cases.add("div.<rn|rz|rm|rp>.ftz.f32", "T = T T", kFlushed);
  cases.add("<rcp|sqrt>.<rn|rz|rm|rp><|.ftz>.f32", "T = T");
  cases.add("<abs|neg><|.ftz>.f32", "T = T");
  cases.add("<min|max><|.ftz><|.NaN><|.xorsign.abs>.f32", "T = T T");
  cases.add("copysign.<f32|f64>", "T = T T");
  cases.add("testp.<finite|infinite|number|notanumber|normal|subnormal>.<f32|f64>", "pred = T");
  cases.add("<add|sub|mul|div>.<rn|rz|rm|rp>.f64", "T = T T", kAnyNan);
  cases.add("fma.<rn|rz|rm|rp>.f64", "T = T*3", kAnyNan);
  cases.add("<rcp|sqrt>.<rn|rz|rm|rp>.f64", "T = T", kAnyNan);
  cases.add("<abs|neg>.f64", "T = T", kAnyNan);
  cases.add("<min|max>.f64", "T = T T", kAnyNan);
  for (const char* type : {"f32", "f64"}) {  // the error of a product, where nearly all bits cancel
    cases.add(
        fmt::format("mul.rn.{0} d0, s0, s1; neg.{0} d0, d0; fma.<rn|rz|rm|rp>.{0} d0, s0, s1, d0",
                    type),
        "T = T T", kAnyNan);
  }
}

// The tolerances are the bounds that PTX states for the GPU, plus a last place for gridlock's own.
void add_approximations(Cases& cases) {
  constexpr double kSubnormal = 0x1p-148;
  cases.add("<rcp|sqrt|rsqrt>.approx<|.ftz>.f32", "T = T", {0x1p-22, kSubnormal});
  cases.add("div.<approx|full><|.ftz>.f32", "T = T T", {0x3p-23, kSubnormal});
  cases.add("ex2.approx<|.ftz>.f32", "T = T", {0x3p-23, kSubnormal});
  cases.add("lg2.approx<|.ftz>.f32", "T = T", {0x3p-23, 0x1p-22});
  cases.add("<sin|cos>.approx<|.ftz>.f32", "T = angle", {0, 0x1p-20});
  cases.add("tanh.approx.f32", "T = T", {0x1p-11});
  cases.add("<rcp|rsqrt>.approx.ftz.f64", "T = T", {0x1p-19, 0, true});
  cases.add("rsqrt.approx.f64", "T = T", {0x1p-51, 0, true});
  cases.add("<ex2|tanh>.approx.<f16|f16x2>", "T = T", {0x1p-9, 0x1p-24});
  cases.add("<ex2.approx.ftz|tanh.approx>.<bf16|bf16x2>", "T = T", {0x1p-7});
}

void add_halves(Cases& cases) {
  cases.add("<add|sub|mul><|.sat>.<f16|f16x2>", "T = T T");
  cases.add("<add|sub|mul>.ftz<|.sat>.<f16|f16x2>", "T = T T", kFlushed);
  cases.add("<add|sub|mul>.<bf16|bf16x2>", "T = T T");
  cases.add("fma.rn<|.sat|.relu>.<f16|f16x2>", "T = T*3");
  cases.add("fma.rn.ftz<|.sat|.relu>.<f16|f16x2>", "T = T*3", kFlushed);
  cases.add("fma.rn.<f16|f16x2>", "T = T*3");
  cases.add("fma.rn<|.relu>.<bf16|bf16x2>", "T = T*3");
  cases.add("<abs|neg>.<f16|f16x2|ftz.f16|ftz.f16x2|bf16|bf16x2>", "T = T");
  cases.add("<min|max><|.NaN><|.xorsign.abs>.<f16|f16x2|ftz.f16x2|bf16|bf16x2>", "T = T T");
  cases.add("setp.<eq|ltu|ge|nan>.<f16|ftz.f16|bf16>", "pred = T T");
  cases.add("setp.<eq|ltu|ge|nan>.<f16x2|ftz.f16x2|bf16x2> d0|d1, s0, s1", "pred*2 = T T");
  cases.add("setp.lt.and.f16x2 d0|d1, s0, s1, s2", "pred*2 = T T pred");
  cases.add("set.<lt|neu>.<f16.f16|ftz.f16.f32|bf16.f32|u16.f16|s32.f16|u32.bf16|s16.bf16>",
            "D = T T");
  cases.add("set.lt.f16.s32", "D = T T");
  cases.add("set.<lt|neu>.<f16x2.f16x2|ftz.u32.f16x2|bf16x2.bf16x2|s32.bf16x2>", "D = T T");
}

}  // namespace

Cases integer_cases() {
  Cases cases;
  add_moves(cases);
  add_integer_arithmetic(cases);
  add_bits(cases);
  add_comparisons(cases, "eq|ne|lt|le|gt|ge", "u16|u32|u64|s16|s32|s64");
  cases.add("setp.<lo|ls|hi|hs>.<u32|u64>", "pred = T T");
  cases.add("setp.<eq|ne>.<b16|b32|b64>", "pred = T T");
  return cases;
}

Cases float_cases() {
  Cases cases;
  add_single_and_double(cases);
  add_approximations(cases);
  add_halves(cases);
  add_comparisons(cases, "eq|ne|lt|le|gt|ge|equ|neu|ltu|leu|gtu|geu|num|nan", "f32|f64");
  cases.add("setp.<eq|ne|lt|geu|nan>.ftz.f32", "pred = T T");
  return cases;
}

Cases conversion_cases() {
  const std::string integers = "<u8|u16|u32|u64|s8|s16|s32|s64>";
  Cases cases;
  cases.add(fmt::format("cvt.{0}.{0}", integers), "D = T");
  cases.add("cvt.sat.<u8|s8|u16|s16>.<u32|s32|u64|s64>", "D = T");
  cases.add("cvt.sat.<u32.s8|u32.s32|s32.u32|u32.s64|s32.s64|s32.u64|u64.s16|u64.s64|s64.u64>",
            "D = T");
  cases.add("cvt.<s8|u8|s16|u16|s32|u32>.s32", "b64 = T");  // into a wider register
  cases.add("cvt.s32.<s8|u8|s16|u16>", "D = b64");          // from one
  cases.add("cvt.<rn|rz|rm|rp>.<f16|f32|f64>." + integers, "D = T");
  cases.add("cvt.<rn|rz|rm|rp>.bf16.<u16|u32|u64|s16|s32|s64>", "D = T");
  cases.add("cvt.rn.sat.<f16|f32|f64>.s32", "D = T");
  cases.add(fmt::format("cvt.<rni|rzi|rmi|rpi>.{}.<f16|f32|f64>", integers), "D = T");
  cases.add("cvt.<rni|rzi|rmi|rpi>.<u16|u32|u64|s16|s32|s64>.bf16", "D = T");
  cases.add("cvt.<rmi|rpi><.ftz|.sat>.<s32|u64>.f32", "D = T");
  cases.add("cvt.<rni|rzi|rmi|rpi>.<f16.f16|bf16.bf16|f32.f32|ftz.f32.f32|sat.f32.f32>", "D = T");
  cases.add("cvt.<rni|rzi|rmi|rpi|sat>.f64.f64", "D = T", kAnyNan);
  cases.add("cvt.<ftz|sat|ftz.sat>.f32.f32", "D = T");
  cases.add("cvt.<f32.f16|f32.bf16|sat.f32.f16|ftz.f32.bf16|sat.f16.f16>", "D = T");
  cases.add("cvt.<f64.f16|f64.bf16|f64.f32|ftz.f64.f32|sat.f64.f32>", "D = T", kAnyNan);
  cases.add("cvt.<rn|rz|rm|rp><|.ftz><|.sat>.f32.f64", "D = T", kAnyNan);
  cases.add("cvt.<rn|rz|rm|rp>.<f16|bf16>.f64", "D = T", kAnyNan);
  cases.add("cvt.<rn|rz|rm|rp>.<f16|bf16|ftz.f16|sat.f16>.f32", "D = T");
  cases.add("cvt.<rn|rz>.<f16.bf16|bf16.f16>", "D = T");
  cases.add("cvt.<rn|rz><.relu|.satfinite|.relu.satfinite>.<f16|bf16>.f32", "D = T");
  cases.add("cvt.<rn|rz><|.relu><|.satfinite>.<f16x2|bf16x2>.f32", "D = T T");
  cases.add("cvt.<rna|rna.satfinite|rn|rz|rn.relu|rz.relu>.tf32.f32", "f32 = T");
  cases.add("cvt.rn.satfinite<|.relu>.<e4m3x2|e5m2x2>.f32", "D = T T");
  cases.add("cvt.rn.satfinite<|.relu>.<e4m3x2|e5m2x2>.f16x2", "D = T");
  cases.add("cvt.rn<|.relu>.f16x2.<e4m3x2|e5m2x2>", "D = T");
  cases.add("cvt.pack.sat.<u16|s16>.s32", "b32 = s32 s32");
  cases.add("cvt.pack.sat.<u2|s2|u4|s4|u8|s8>.s32.b32", "b32 = s32 s32 b32");
  return cases;
}

// Without the corners where the GPU departs from PTX: see video.cpp.
Cases video_cases() {
  const std::string signs = "<u32.u32.u32|s32.s32.s32|u32.s32.u32|s32.u32.u32>";
  const std::string scalar = "<vadd|vsub|vabsdiff|vmin|vmax>." + signs;
  const std::string to_signed = "<vadd|vsub|vabsdiff|vmin|vmax>.s32.<s32.s32|u32.u32>";
  const std::string shift = "<vshl|vshr>.<u32|s32>.<u32|s32>.u32<|.sat>.<clamp|wrap>";
  const std::string relation =
      "<u32.u32.lt|s32.s32.le|u32.s32.gt|s32.u32.ge|u32.u32.eq|s32.s32.ne>";
  Cases cases;
  cases.add(scalar, "b32 = b32*2");
  cases.add(scalar + "<.add d0, s0.b1, s1.h1|.sat.max d0, s0.b1, s1.h1| d0.b2, s0.h0, s1.b3>, s2",
            "b32 = b32*3");
  cases.add(to_signed + ".sat", "b32 = b32*2");
  cases.add(to_signed + ".min d0, s0.b1, s1.h1, s2", "b32 = b32*3");
  cases.add(shift, "b32 = b32 count");
  cases.add("<vshl|vshr>.u32.u32.u32.clamp.add", "b32 = b32 count b32");
  cases.add(fmt::format("vset.{}", relation), "b32 = b32*2");
  cases.add(fmt::format("vset.{}<.add d0| d0.b1>, s0.b0, s1.h0, s2", relation), "b32 = b32*3");
  cases.add("vmad.<s32.s32.s32|u32.s32.u32><|.po><|.sat><|.shr7|.shr15> d0, s0.h1, s1.h0, s2",
            "b32 = b32*3");
  cases.add(
      "vmad.<u32.u32.u32|s32.s32.s32|s32.s32.s32.sat> d0, <s0, s1, s2|-s0.b1, s1.h0, s2|s0.b1, "
      "s1.h0, -s2>",
      "b32 = b32*3");
  for (const auto& [width, domain, selected] :
       {std::tuple(2, "u16x2", "d0.h1, s0.h20, s1.h13, s2"),
        std::tuple(4, "bytes", "d0.b310, s0.b7031, s1.b2644, s2")}) {
    const std::string simd = fmt::format("<vadd|vsub|vavrg|vabsdiff|vmin|vmax>{}.", width);
    const std::string signature = fmt::format("b32 = {}*3", domain);
    cases.add(fmt::format("{}{}<|.sat|.add>", simd, signs), signature);
    cases.add(fmt::format("{}s32.s32.u32<|.add> {}", simd, selected), signature);
    cases.add(fmt::format("vset{}.{}<|.add>", width, relation), signature);
  }
  return cases;
}

}  // namespace gridlock::conformance
