// Instructions that work across lanes or on memory.
#include <fmt/core.h>

#include <tuple>

#include "conformance/case.h"

namespace gridlock::conformance {

Cases warp_cases() {
  // Lanes 0 to 9 and the rest work as two groups.
  const std::string in_two_groups =
      ".reg .pred p; .reg .b32 members; and.b32 word, thread, 31; setp.lt.u32 p, word, 10; "
      "selp.b32 members, 0x3ff, ~0x3ff, p; ";
  Cases cases;
  cases.add("shfl.sync.<up|down|bfly|idx>.b32 d0|d1, s0, s1, <0|0x1f|0x1800|0x181f|0x101f|11>, -1",
            "b32 pred = b32 count", {}, 128);
  cases.add("shfl.sync.<up|down|bfly|idx>.b32 d0|d1, s0, s1, s2, -1", "b32 pred = b32*3", {}, 128);
  cases.add("setp.ne.u32 d0, s0, 0; vote.sync.<all|any|uni>.pred d0, <d0|!d0>, -1", "pred = lane");
  cases.add("vote.sync.ballot.b32 d0, <s0|!s0>, -1", "b32 = pred");
  cases.add("match.any.sync.<b32|b64> d0, s0, -1", "b32 = T T");
  cases.add("match.all.sync.<b32|b64> d0|d1, <s0|s1>, -1", "b32 pred = T T");
  cases.add("min.u32 s0, s0, 1; match.all.sync.b32 d0|d1, s0, -1", "b32 pred = lane");
  cases.add("redux.sync.<add|min|max>.<u32|s32> d0, s0, -1", "T = T");
  cases.add("redux.sync.<and|or|xor>.b32 d0, s0, -1", "T = T");
  cases.add("elect.sync d0|d1, -1", "b32 pred =");
  cases.add(in_two_groups + "vote.sync.ballot.b32 d0, s0, members", "b32 = pred");
  cases.add(in_two_groups + "<match.any.sync.b32|redux.sync.add.u32> d0, s0, members",
            "b32 = lane");
  cases.add(
      "mov.u32 d0, "
      "<%laneid|%lanemask_eq|%lanemask_lt|%lanemask_le|%lanemask_gt|%lanemask_ge|WARP_SZ>",
      "b32 =");
  return cases;
}

Cases atomic_cases() {
  Cases cases;
  // Memory starts as s0, and d1 is what it ends as.
  const auto add = [&](std::string_view operations, int bits, std::string_view domain,
                       std::string_view operands = "s1") {
    for (const auto& [space, address] :
         {std::pair("global", "cell"), std::pair("shared", "word")}) {
      cases.add(fmt::format("mad.lo.u32 word, thread, 16, tile; st.{0}.b{1} [{2}], s0; "
                            "atom.{0}.{3} d0, [{2}], {4}; ld.{0}.b{1} d1, [{2}]",
                            space, bits, address, operations, operands),
                fmt::format("{0}*2 = {0}*3", domain), {.any_nan = true});
    }
  };
  add("<add.u32|min.u32|max.u32|min.s32|max.s32|inc.u32|dec.u32|and.b32|or.b32|xor.b32|exch.b32>",
      32, "b32");
  add("<add.u64|min.u64|max.u64|min.s64|max.s64|and.b64|or.b64|xor.b64|exch.b64>", 64, "b64");
  add("cas.b16", 16, "b16", "s1, s2");
  add("cas.b32", 32, "b32", "s1, s2");
  add("cas.b64", 64, "b64", "s1, s2");
  add("add.f32", 32, "f32");
  add("add.f64", 64, "f64");
  add("add.noftz.f16", 16, "f16");
  add("add.noftz.bf16", 16, "bf16");
  add("add.noftz.f16x2", 32, "f16x2");
  add("add.noftz.bf16x2", 32, "bf16x2");
  for (const auto& [operation, bits, type] :
       {std::tuple("add", 32, "f32"), std::tuple("<add|min|max>.noftz", 16, "f16"),
        std::tuple("<add|min|max>.noftz", 32, "bf16x2")}) {
    cases.add(fmt::format(
                  "st.global.v2.b{1} [cell], {{s0, s2}}; red.global.{0}.v2.{2} [cell], {{s1, s3}}; "
                  "ld.global.v2.b{1} {{d0, d1}}, [cell]",
                  operation, bits, type),
              fmt::format("{0}*2 = {0}*4", type), {.any_nan = true});
  }
  cases.add(
      ".reg .b128 a, b, c; mov.b128 b, {s1, s2}; mov.b128 c, {s2, s0}; st.global.v2.b64 [cell], "
      "{s0, s2}; "
      "atom.global.<exch.b128 a, [cell], b|cas.b128 a, [cell], b, c>; mov.b128 {d0, d1}, a; "
      "ld.global.v2.b64 {d2, d3}, [cell]",
      "b64*4 = b64*3");
  return cases;
}

}  // namespace gridlock::conformance
