// Blocks that synchronize, on several threads of the host.
#include <gmock/gmock.h>

#include <numeric>

#include "run/small_launch.h"

namespace gridlock::run {
namespace {

using Status = Trial::Status;

constexpr u32 kBlocks = 256, kThreads = 32 * kBlocks;

struct Ran {
  Trial trial;
  std::vector<u32> a;
  std::vector<u32> b;
};

Ran in_rounds(std::string_view statements, unsigned jobs, bool awaits_reductions = false) {
  SmallLaunch launch(statements, kBlocks, {.jobs = jobs});
  const memory::Allocation &a = launch.allocate(), &b = launch.allocate();
  Runner& runner = launch.begin(a.address, b.address);
  Plan plan = plan_for(Strategy::kRounds, 1, launch.request, runner.settings());
  plan.schedule.first_clusters = 24;
  plan.schedule.awaits_reductions = awaits_reductions;
  const auto words = [](const memory::Allocation& memory) {
    return std::vector(&word_of(memory, 0), &word_of(memory, 2 * kThreads));
  };
  return {runner.attempt(plan), words(a), words(b)};
}

Ran alike_on_any_threads(std::string_view statements, bool awaits_reductions = false) {
  Ran alone = in_rounds(statements, 1, awaits_reductions);
  EXPECT_TRUE(alone.trial.completed() && alone.trial.clean());
  for (const unsigned jobs : {2, 5}) {
    const Ran shared = in_rounds(statements, jobs, awaits_reductions);
    EXPECT_TRUE(shared.trial.completed()) << jobs;
    EXPECT_TRUE(shared.a == alone.a && shared.b == alone.b) << jobs;
    EXPECT_EQ(shared.trial.outcome.work, alone.trial.outcome.work) << jobs;
  }
  return alone;
}

TEST(Rounds, GiveEachTicketOnce) {
  std::vector<u32> tickets =
      alike_on_any_threads("atom.global.add.u32 %r0, [%b], 1; st.global.u32 [%mine], %r0;").a;
  tickets.resize(kThreads);
  std::ranges::sort(tickets);
  std::vector<u32> all(kThreads);
  std::iota(all.begin(), all.end(), 0);
  EXPECT_EQ(tickets, all);
}

TEST(Rounds, FillAHashTable) {
  const Ran ran = alike_on_any_threads(
      "add.u32 %r0, %id, 1; mul.lo.u32 %r1, %r0, %r0; mul.hi.u32 %r1, %r1, 0x9E3779B1;"
      "next: add.u32 %r1, %r1, 1; and.b32 %r1, %r1, 16383; mad.wide.u32 %w0, %r1, 4, %b;"
      "atom.global.cas.b32 %r2, [%w0], 0, %r0; setp.ne.u32 %p, %r2, 0; @%p bra next;"
      "mad.wide.u32 %w0, %r1, 4, %a; st.global.u32 [%w0], %r0;");
  EXPECT_EQ(std::ranges::count(ran.b, 0), kThreads);
  EXPECT_EQ(ran.a, ran.b);
}

TEST(Rounds, SeatFewerBlocksWhileTheirSwapsKeepFailing) {
  constexpr u32 kCounters = 256;
  const std::string count_by_swapping = fmt::format(
      "and.b32 %r0, %id, {}; mad.wide.u32 %w0, %r0, 4, %b; mov.u32 %r1, 0;"
      "again: mov.u32 %r2, %r1; add.u32 %r3, %r2, 1; atom.global.cas.b32 %r1, [%w0], %r2, %r3;"
      "setp.ne.u32 %p, %r1, %r2; @%p bra again;",
      kCounters - 1);
  const auto swaps_on = [&](unsigned jobs) {
    constexpr u32 kManyBlocks = 2048;
    SmallLaunch launch(count_by_swapping, kManyBlocks, {.jobs = jobs});
    const memory::Allocation& counters = launch.allocate();
    Runner& runner = launch.begin(0, counters.address);
    Plan plan = plan_for(Strategy::kRounds, 1, launch.request, runner.settings());
    plan.schedule.first_clusters = 64;
    const Trial trial = runner.attempt(plan);
    EXPECT_TRUE(trial.completed() && trial.clean());
    for (u32 i = 0; i < kCounters; ++i)
      EXPECT_EQ(word_of(counters, i), 32 * kManyBlocks / kCounters);
    return static_cast<double>(trial.outcome.strong_lanes) / (32 * kManyBlocks);
  };
  // With all seats taken, eight threads would want each counter.
  const double swaps = swaps_on(1);
  EXPECT_LT(swaps, 4);
  EXPECT_EQ(swaps_on(3), swaps);
}

TEST(Rounds, AddFloatsInOneOrder) {
  const Ran ran = alike_on_any_threads(
      "cvt.rn.f32.u32 %r0, %id; sqrt.rn.f32 %r0, %r0; mad.wide.u32 %w0, %t, 4, %b;"
      "red.global.add.f32 [%w0], %r0; red.global.add.f32 [%b + 1024], %r0;");
  EXPECT_NEAR(std::bit_cast<float>(ran.b[256]), 494258, 100);
}

TEST(Rounds, WaitForAReductionThatItsThreadReadsBack) {
  constexpr std::string_view kReadBack =
      "red.global.add.f32 [%mine], 0f3F800000; ld.global.u32 %r0, [%mine];"
      "mad.wide.u32 %w0, %id, 4, %b; st.global.u32 [%w0], %r0;";
  EXPECT_EQ(in_rounds(kReadBack, 2).trial.outcome.interruption,
            machine::Interruption::kNeedsReductions);
  EXPECT_EQ(alike_on_any_threads(kReadBack, true).b[kThreads - 1], 0x3F800000U);
}

std::string tree(std::string_view acquire) {
  return fmt::format(
      "add.u32 %r0, %id, {}; mov.u32 %r2, 1;"
      "up: mad.wide.u32 %w0, %r0, 4, %a; st.global.u32 [%w0], %r2; setp.eq.u32 %p, %r0, 1; @%p ret;"
      "shr.u32 %r0, %r0, 1; mad.wide.u32 %w0, %r0, 4, %b; membar.gl;"
      "atom.global.add.u32 %r1, [%w0], 1; setp.eq.u32 %p, %r1, 0; @%p ret; {}"
      "mad.wide.u32 %w0, %r0, 8, %a; ld.global.v2.u32 {{%r2, %r3}}, [%w0]; add.u32 %r2, %r2, %r3;"
      "bra up;",
      kThreads, acquire);
}

TEST(Rounds, FollowReleasesFromThreadToThreadOfTheHost) {
  EXPECT_EQ(alike_on_any_threads(tree("membar.gl;")).a[1], kThreads);
  // The scope serves all but the top of the tree, where blocks meet.
  EXPECT_EQ(in_rounds(tree("membar.cta;"), 4).trial.status, Status::kNeedsOneThread);
  EXPECT_FALSE(in_rounds(tree("membar.cta;"), 1).trial.races.empty());
}

std::string grid_barrier(u32 arrivals) {
  return fmt::format(
      "st.global.u32 [%mine], %id; bar.sync 0; setp.ne.u32 %p, %t, 0; @%p bra met;"
      "red.release.gpu.global.add.u32 [%b], 1;"
      "wait: ld.acquire.gpu.global.u32 %r0, [%b]; setp.lt.u32 %p, %r0, {}; @%p bra wait;"
      "met: bar.sync 0; xor.b32 %r1, %id, {}; mad.wide.u32 %w0, %r1, 4, %a;"
      "ld.global.u32 %r1, [%w0]; st.global.u32 [%mine + {}], %r1;",
      arrivals, kThreads - 1, 4 * kThreads);
}

TEST(Rounds, SeatMoreBlocksWhenAllWait) {
  EXPECT_EQ(alike_on_any_threads(grid_barrier(kBlocks)).a[kThreads], kThreads - 1);
}

TEST(Rounds, UncheckedNeedOneThreadOnlyWhereBlocksMeetInOneRound) {
  const auto status_of = [](std::string_view statements) {
    SmallLaunch launch(statements, kBlocks, {.jobs = 3});
    launch.request.checked = false;
    return launch.begin(launch.allocate().address, launch.allocate().address)
        .attempt(Strategy::kRounds, 1)
        .status;
  };
  EXPECT_EQ(status_of(tree("")), Status::kCompleted);
  EXPECT_EQ(status_of("atom.global.add.u32 %r0, [%b], 1; st.global.u8 [%a + 1], %r0;"),
            Status::kNeedsOneThread);
}

TEST(Rounds, LeaveAHangAndALockToAnInterleavedRun) {
  constexpr std::string_view kLock =
      "lock: atom.acquire.gpu.global.cas.b32 %r0, [%b], 0, 1; setp.ne.u32 %p, %r0, 0; @%p bra lock;"
      "st.release.gpu.global.u32 [%b], 0;";
  for (const unsigned jobs : {1, 3}) {
    EXPECT_EQ(in_rounds(grid_barrier(kBlocks + 1), jobs).trial.status, Status::kNeedsOtherBlocks);
    EXPECT_EQ(in_rounds(kLock, jobs).trial.status, Status::kNeedsOtherBlocks);
  }
}

}  // namespace
}  // namespace gridlock::run
