// Strategies, speculation, and what an unchecked launch does.
#include <gmock/gmock.h>

#include "run/small_launch.h"

namespace gridlock::run {
namespace {

using machine::Ending;
using testing::IsEmpty;
using testing::SizeIs;
using Status = Trial::Status;

struct Counter : machine::Observer {
  void on_block_start(const machine::Block& block) override { starts += block.id == 0; }
  void on_access(const machine::Access& access) override { loads += access.site->is_plain_load(); }
  bool allows_tlb_entry(const machine::Access&, memory::Range&) override { return true; }

  unsigned starts = 0;
  unsigned loads = 0;
};

TEST(Strategies, SayWhyTheyCannotJudgeALaunch) {
  SmallLaunch tickets("atom.global.add.u32 %r0, [%b], 1; st.global.u32 [%mine], %r0;", 4,
                      {.jobs = 2});
  Runner& runner = tickets.begin(tickets.allocate().address, tickets.allocate().address);
  EXPECT_EQ(runner.attempt(Strategy::kParallel, 1).status, Status::kNeedsOtherBlocks);
  EXPECT_EQ(runner.attempt(Strategy::kIsolated, 1).status, Status::kNeedsOtherBlocks);
  EXPECT_TRUE(runner.attempt(Strategy::kInterleaved, 1).clean());

  SmallLaunch racy("st.global.u32 [%a], %t;", 4, {.jobs = 2});
  EXPECT_EQ(racy.begin(racy.allocate().address).attempt(Strategy::kParallel, 1).status,
            Status::kNeedsOneThread);
}

TEST(Attempts, EachStartFromTheSameMemory) {
  SmallLaunch launch("red.global.add.u32 [%a], 1;", 3);
  const memory::Allocation& count = launch.allocate();
  Runner& runner = launch.begin(count.address);
  for (const Strategy strategy : {Strategy::kIsolated, Strategy::kFullGpu}) {
    EXPECT_TRUE(runner.attempt(strategy, 1).completed());
    EXPECT_EQ(word_of(count, 0), 96U);
  }
  runner.abandon();
  EXPECT_EQ(word_of(count, 0), 0U);
}

TEST(Attempts, NeedNotCountRacesPastTheFirstOfTwoSites) {
  SmallLaunch launch("st.global.u32 [%a], %id;", 4);
  Runner& runner = launch.begin(launch.allocate().address);
  Plan plan = plan_for(Strategy::kInterleaved, 1, launch.request, runner.settings());
  const Trial counted = runner.attempt(plan);
  plan.counts_races = false;
  const Trial uncounted = runner.attempt(plan);
  ASSERT_THAT(uncounted.races, SizeIs(counted.races.size()));
  EXPECT_THAT(counted.races,
              testing::Contains(testing::Field(&check::Race::count, testing::Gt(1))));
  EXPECT_THAT(uncounted.races, testing::Each(testing::Field(&check::Race::count, 1)));
}

TEST(Attempts, StopWhenTheirTracerHasItsAnswer) {
  struct : machine::Observer {
    void on_access(const machine::Access&) override { stop_run(); }
  } first_access;
  SmallLaunch launch("st.global.u32 [%mine], 1; st.global.u32 [%mine], 2;");
  const memory::Allocation& words = launch.allocate();
  EXPECT_EQ(launch.begin(words.address)
                .attempt({.schedule = {.isolated = true}, .tracer = &first_access})
                .status,
            Status::kAnswered);
  EXPECT_EQ(word_of(words, 0), 1U);
}

constexpr const char* kCopyAToB =
    "ld.global.u32 %r0, [%mine]; mad.wide.u32 %w0, %id, 4, %b; st.global.u32 [%w0], %r0;";

TEST(Speculation, TellsApartTheTensorsOfOnePool) {
  SmallLaunch launch(kCopyAToB, 20);
  const memory::Allocation& pool = launch.allocate();
  Counter counter;
  const Trial trial = launch.begin(pool.address + 512, pool.address + 512 + 20 * 128)
                          .attempt({.schedule = {.isolated = true}, .tracer = &counter});
  EXPECT_TRUE(trial.clean());
  EXPECT_EQ(counter.starts, 1U);
  EXPECT_EQ(counter.loads, 1U);
}

TEST(Speculation, FindsARaceWhereOneTensorIsWrittenIntoTheNext) {
  SmallLaunch launch(kCopyAToB, 20);
  const memory::Allocation& pool = launch.allocate();
  Counter counter;
  const Trial trial = launch.begin(pool.address + 20 * 128 - 4, pool.address)
                          .attempt({.schedule = {.isolated = true}, .tracer = &counter});
  EXPECT_THAT(trial.races, SizeIs(1));
  EXPECT_EQ(counter.starts, 2U);
}

// Blocks take long enough for other threads to join. The last one then runs `late` too.
std::string after_long_work(const std::string& all, const std::string& late) {
  return "mov.u32 %r1, 0; L: add.u32 %r1, %r1, 1; setp.lt.u32 %p, %r1, 300; @%p bra L; " + all +
         "setp.ne.u32 %p, %id, 12799; @%p ret; " + late;
}

TEST(Speculation, FindsEveryRaceInMemoryThatSeemedToBeWrittenOnce) {
  const std::pair<const char*, std::size_t> endings[] = {
      {"", 0},
      {"st.global.u8 [%a+51200], 7;", 0},
      {"st.global.u32 [%mine], 7; ld.global.u32 %r0, [%mine];", 0},
      {"st.global.u32 [%a+4], 1;", 0},  // the value that it holds
      {"st.global.u32 [%a+4], 7;", 1},
      {"st.global.u8 [%a+7], 7;", 1},
      {"st.global.u64 [%a+32768], 7;", 1},
      {"ld.global.u32 %r0, [%a]; st.global.u32 [%b], %r0;", 1},
      {"red.global.add.u32 [%a], 1;", 1},
  };
  for (const auto& [late, races] : endings) {
    for (const unsigned jobs : {1, 4}) {
      SmallLaunch launch(after_long_work("st.global.u32 [%mine], %id;", late), 400, {.jobs = jobs});
      const Trial trial =
          launch.begin(launch.allocate().address, launch.allocate().address).first_pass(1);
      EXPECT_TRUE(trial.completed());
      EXPECT_THAT(trial.races, SizeIs(races)) << late << " on " << jobs;
    }
  }
}

TEST(Speculation, StartsOnlyAKernelsFirstLaunchAgain) {
  const std::pair<const char*, unsigned> kernels[] = {
      {"st.global.u32 [%mine], 1;", 1},
      {"st.global.u32 [%mine], 1; st.global.u32 [%mine], 2;", 2},
      {"mov.u32 %r0, tile; mad.lo.u32 %r0, %t, 4, %r0; st.shared.u32 [%r0], 1; bar.warp.sync -1; "
       "ld.shared.u32 %r1, [tile];",
       1},
      {"st.shared.u32 [tile], 1;", 2},
      // What is stored before a release is not taken for an output.
      {"st.global.u32 [%mine], 1; membar.gl; ld.global.u32 %r0, [%mine];", 1},
  };
  for (const auto& [statements, first_starts] : kernels) {
    SmallLaunch launch(statements, 3);
    const memory::Address words = launch.allocate().address;
    for (const unsigned starts : {first_starts, 1U}) {
      Counter counter;
      const Trial trial =
          launch.begin(words).attempt({.schedule = {.isolated = true}, .tracer = &counter});
      EXPECT_TRUE(trial.clean()) << statements;
      EXPECT_EQ(counter.starts, starts) << statements;
      launch.runner.commit(trial);
    }
  }
}

// Thread 0 sets a flag with no fence. Thread 32 runs `wait`, and then reads the flag plainly.
std::string plain_read_after(std::string_view wait) {
  return fmt::format(
      "setp.eq.u32 %p, %id, 0; @%p st.relaxed.gpu.global.u32 [%a], 1; setp.ne.u32 %p, %id, 32; @%p "
      "ret;"
      "{} ld.global.u32 %r1, [%a]; st.global.u32 [%b], %r1;",
      wait);
}

TEST(Speculation, ListsTheReadersOfAStrongWriteOnceAVerdictNeedsThem) {
  const auto poll = [](std::string_view load) {
    return fmt::format("L: {} %r0, [%a]; setp.eq.u32 %p, %r0, 0; @%p bra L;", load);
  };
  const std::pair<std::string, std::size_t> kernels[] = {
      {plain_read_after(poll("ld.relaxed.gpu.global.u32")), 0},
      {plain_read_after(poll("ld.volatile.global.u32")), 0},
      {plain_read_after("ld.relaxed.gpu.global.u32 %r0, [%a+4];"), 1}};
  for (const auto& [statements, races] : kernels) {
    SmallLaunch launch(statements, 2);
    Runner& runner = launch.begin(launch.allocate().address, launch.allocate().address);
    const Trial trial = runner.attempt(Strategy::kInterleaved, 1);
    EXPECT_TRUE(trial.completed());
    EXPECT_THAT(trial.races, SizeIs(races)) << statements;
  }
}

TEST(TheHost, NeverSeesALaunchStartAgain) {
  SmallLaunch launch(
      "setp.eq.u32 %p, %t, 0; @%p st.volatile.u32 [%b], 1; L: ld.volatile.u32 %r0, [%b+4]; "
      "setp.eq.u32 %p, %r0, 0; @%p bra L; "
      "ld.global.u32 %r1, [%mine]; add.u32 %r1, %r1, 1; st.global.u32 [%mine], %r1;");
  const memory::Allocation &values = launch.allocate(),
                           &box = launch.allocate(true, SmallLaunch::Kind::kPinned);
  unsigned waits = 0;
  launch.request.wait_for_host = [&] {
    word_of(box, 1) = word_of(box, 0);
    return ++waits == 1;
  };
  const Trial trial = launch.begin(values.address, box.address).first_pass(1);
  EXPECT_TRUE(trial.clean());
  EXPECT_EQ(waits, 1U);
  EXPECT_EQ(launch.runner.attempt(Strategy::kFullGpu, 1).status, Status::kIrrevocable);
  EXPECT_EQ(word_of(values, 0), 1U);
}

TEST(UncheckedLaunches, ReportOnlyWhatStopsThem) {
  const std::string faults =
      "ld.global.u32 %r0, [%mine]; add.u32 %r0, %r0, %t; st.global.u32 [%a+4096], %r0; "
      "st.global.u32 [%a+65536], %t; shfl.sync.idx.b32 %r1, %t, 0, 31, 1;";
  for (const bool checked : {true, false}) {
    SmallLaunch launch(faults + "trap;");
    launch.request.checked = checked;
    const Trial trial = launch.begin(launch.allocate(false).address).first_pass(1);
    EXPECT_EQ(trial.outcome.ending, Ending::kTrapped);
    EXPECT_THAT(faults_of(trial), SizeIs(checked ? 4 : 1));
    EXPECT_EQ(trial.races.empty(), !checked);
  }
}

TEST(UncheckedLaunches, DefineWhatTheyWrite) {
  SmallLaunch launch("st.global.u32 [%mine], 1; red.global.add.u32 [%mine+128], 1;");
  launch.request.checked = false;
  const memory::Allocation& words = launch.allocate(false);
  EXPECT_THAT(faults_of(launch.begin(words.address).first_pass(1)), IsEmpty());
  EXPECT_TRUE(words.defined.all(0, 256));
  EXPECT_FALSE(words.defined.any(256, 4));
}

TEST(UncheckedLaunches, StillEndAtAHang) {
  SmallLaunch launch(
      "L: bar.sync 0; ld.volatile.u32 %r0, [%a]; setp.eq.u32 %p, %r0, 0; @%p bra L;");
  launch.request.checked = false;
  const Trial trial = launch.begin(launch.allocate().address).first_pass(1);
  ASSERT_EQ(trial.outcome.ending, Ending::kHung);
  EXPECT_TRUE(trial.outcome.hang.value().proved);
}

TEST(UncheckedLaunches, ThatRaceLeaveTheSameMemoryOnAnyNumberOfThreads) {
  // Each block adds one to what the block before it wrote, and takes long enough for helpers to
  // join.
  constexpr u32 kBlocks = 400;
  SmallLaunch launch(
      "mov.u32 %r1, 0; L: add.u32 %r1, %r1, 1; setp.lt.u32 %p, %r1, 300; @%p bra L; "
      "ld.global.u32 %r0, [%mine]; add.u32 %r0, %r0, 1; st.global.u32 [%mine+128], %r0;",
      kBlocks, {.jobs = 4});
  launch.request.checked = false;
  const memory::Allocation& words = launch.allocate();
  launch.begin(words.address).first_pass(1);
  EXPECT_EQ(word_of(words, 32 * kBlocks), kBlocks);
}

}  // namespace
}  // namespace gridlock::run
