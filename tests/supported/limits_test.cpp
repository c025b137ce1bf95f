// What docs/limits.md promises of the model GPU.
#include <gmock/gmock.h>

#include <cstdint>

#include "check/races/order/clock_graph.h"
#include "supported/one_warp.h"

namespace gridlock::test {
namespace {

using testing::HasSubstr;

// All are loaded before any is used.
std::string live_registers(int count) {
  std::string loads = fmt::format(".reg .b32 v<{}>; .local .b32 a; st.local.b32 [a], 0;", count);
  std::string uses = "mov.b32 r, 0;";
  for (int i = 0; i < count; ++i) {
    loads += fmt::format("ld.local.b32 v{}, [a];", i);
    uses += fmt::format("add.s32 r, r, v{};", i);
  }
  return loads + uses + "st.local.b32 [a], r";
}

TEST(Limits, OnLiveRegisters) {
  EXPECT_EQ(refusal_of(live_registers(5000)), "");
  EXPECT_THAT(refusal_of(live_registers(65537)),
              HasSubstr("k needs more than the limit of 65536 registers at once"));
}

TEST(Limits, OnLocalMemory) {
  EXPECT_EQ(refusal_of(".local .b32 a[131072]; st.local.b32 [a+524284], 1"), "");
  EXPECT_THAT(refusal_of(".local .b32 a[131072], b; st.local.b32 [a], 1; st.local.b32 [b], 1"),
              HasSubstr("k needs more than the limit of 524288 bytes of local memory"));
}

// With a lower limit, for the real one takes gigabytes to reach.
TEST(Limits, OnReleasesAndAcquires) {
  const auto is_refused =
      testing::ThrowsMessage<Unsupported>(HasSubstr("the limit of 2 releases and acquires"));
  check::ClockGraph graph(2);
  const auto release = [&](std::uint32_t block) {
    return graph.release(0, {.block = block, .block_before = 1}, 0, 1);
  };
  const check::VectorClock first = release(0), second = release(1);
  EXPECT_THAT([&] { release(2); }, is_refused);
  EXPECT_THAT([&] { graph.join(first, second); }, is_refused);
  graph.clear();
  EXPECT_EQ(release(2), first);
}

TEST(Containment, NoAccessReachesTheCheckersOwnMemory) {
  alignas(16) const std::array<std::uint64_t, 2> canary{};
  alignas(16) std::array<std::uint64_t, 2> own = canary;
  const auto own_address = reinterpret_cast<std::uint64_t>(own.data());
  const auto code_address = reinterpret_cast<std::uint64_t>(&live_registers) & ~15UL;
  for (const std::uint64_t address :
       {own_address, code_address, 0x7fff'fff0UL, 0xffff'fff0UL, 1UL << 47, 1UL << 63, ~15UL}) {
    for (const char* access :
         {"st.b32 [w], 1", "st.global.v2.b64 [w], {w, w}", "st.shared.b32 [w], 1",
          "st.shared::cluster.b32 [w], 1", "st.local.b32 [w], 1", "ld.b32 r, [w]",
          "ld.global.nc.b32 r, [w]", "ld.const.b32 r, [w]", "ld.param.b32 r, [w]",
          "ld.local.b32 r, [w]", "ld.shared.b32 r, [w]", "atom.exch.b32 r, [w], 1",
          "red.shared.add.u32 [w], 1", "mbarrier.init.b64 [w], 1",
          "ldmatrix.sync.aligned.m8n8.x1.b16 {r}, [w]",
          "stmatrix.sync.aligned.m8n8.x1.b16 [w], {r}",
          "cp.async.ca.shared.global [s], [w], 16; cp.async.wait_all",
          "cp.async.bulk.global.shared::cta.bulk_group [w], [s], 16"}) {
      const std::string statements = fmt::format(
          ".shared .align 16 .b32 s[4]; st.shared.v4.b32 [s], {{1, 1, 1, 1}}; mov.b32 r, 1;"
          "fence.proxy.async; bar.sync 0; mov.b64 w, {:#x}; {}; st.shared.b32 [s], r",
          address, access);
      SCOPED_TRACE(statements);
      EXPECT_THAT(
          run_one_warp(statements).findings,
          testing::Contains(testing::Field(&report::Finding::kind, report::Kind::kOutOfBounds)));
      ASSERT_EQ(own, canary);
    }
  }
}

}  // namespace
}  // namespace gridlock::test
