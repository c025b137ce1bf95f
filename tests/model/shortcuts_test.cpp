// What makes the machine quick must change no result: loads that hit the TLB, guesses about shared
// memory, and values that are computed once or together.
#include <gmock/gmock.h>

#include "model/loaded.h"

namespace gridlock::model {
namespace {

using testing::HasSubstr;

// Counts the loads that miss the TLB, and keeps none from hitting it.
struct MissCounter : machine::Observer {
  void on_access(const machine::Access& access) override { misses += access.site->is_plain_load(); }
  bool allows_tlb_entry(const machine::Access&, memory::Range&) override { return allows; }
  void on_block_start(const machine::Block& block) override {
    if (block.id == 0) misses = 0;  // the launch may start again
  }

  bool allows = true;
  unsigned misses = 0;
};

struct FirstRun {
  std::string result;  // the memory and the races
  unsigned misses;
};

FirstRun first_run(const Program& program, bool with_tlb) {
  Loaded loaded(program);
  loaded.fill_data();
  MissCounter counter;
  counter.allows = with_tlb;
  run::Runner runner(loaded.memory, {});
  runner.begin(loaded.request);
  run::Plan plan{.schedule = {.isolated = true}, .tracer = &counter};
  run::Trial trial = runner.attempt(plan);
  plan.schedule = {.first_clusters = Program::kBlocks};
  if (!trial.completed()) trial = runner.attempt(plan);
  std::string result = loaded.contents();
  for (const check::Race& race : trial.races) {
    result += fmt::format(" {} with {}, {} times;", race.first.site, race.second.site, race.count);
  }
  return {result + fmt::format(" {} faults", trial.outcome.faults.all().size()), counter.misses};
}

// Runs `body` three times, with the count in %r7, so that a load comes back to its memory.
Program thrice(const std::string& before, const std::string& body) {
  return {{before, "mov.u32 %r7, 0; AGAIN:", body,
           "add.u32 %r7, %r7, 1; setp.lt.u32 %p3, %r7, 3; @%p3 bra AGAIN;",
           "st.global.u32 [%result], %sum;"}};
}

constexpr const char* kFillTile =
    "mad.wide.u32 %a0, %thread, 16, %data; ld.global.v4.u32 {%r0, %r1, %r2, %r3}, [%a0]; "
    "mad.lo.u32 %r4, %thread, 16, %tile; st.shared.v4.u32 [%r4], {%r0, %r1, %r2, %r3}; bar.sync 0;";

TEST(TlbHits, ReadWhatMissesDoInEveryFormAndPattern) {
  const std::pair<const char*, unsigned> forms[] = {
      {"u8 %r1", 1},
      {"s8 %r1", 1},
      {"u16 %r1", 2},
      {"s16 %r1", 2},
      {"u32 %r1", 4},
      {"u64 %a1", 8},
      {"v2.u32 {%r1, %r2}", 8},
      {"v2.u64 {%a1, %a2}", 16},
      {"v4.u32 {%r1, %r2, %r3, %r4}", 16},
  };
  const std::pair<const char*, const char*> spaces[] = {
      {".global", "add.u64 %a0, %a0, %data;"},
      {"", "add.u64 %a0, %a0, %data;"},
      {".shared", "cvt.u64.u32 %a3, %tile; add.u64 %a0, %a0, %a3;"},
      {"", "cvta.shared.u64 %a3, tile; add.u64 %a0, %a0, %a3;"},
  };
  const char* const indexes[] = {"mov.u32 %r0, %lane;", "mov.u32 %r0, %warp;",
                                 "shr.u32 %r0, %lane, 3;", "xor.b32 %r0, %lane, 21;"};
  const std::string digest =
      "mov.b64 {%r5, %r6}, %a1; mad.lo.u32 %sum, %sum, 31, %r5; mad.lo.u32 %sum, %sum, 31, %r6; "
      "mov.b64 {%r5, %r6}, %a2; mad.lo.u32 %sum, %sum, 31, %r5; mad.lo.u32 %sum, %sum, 31, %r6; "
      "mad.lo.u32 %sum, %sum, 31, %r1; mad.lo.u32 %sum, %sum, 31, %r2; "
      "mad.lo.u32 %sum, %sum, 31, %r3; mad.lo.u32 %sum, %sum, 31, %r4;";
  unsigned turn = 0;
  for (const auto& [form, size] : forms) {
    for (const auto& [space, base] : spaces) {
      for (const char* const index : indexes) {
        const Program program = thrice(
            kFillTile, fmt::format("{} add.u32 %r0, %r0, %r7; mul.wide.u32 %a0, %r0, {}; {} "
                                   "setp.ge.u32 %p0, %thread, {}; @%p0 ld{}.{}, [%a0+128]; {}",
                                   index, size, base, ++turn % 40, space, form, digest));
        const FirstRun slow = first_run(program, false), fast = first_run(program, true);
        ASSERT_TRUE(slow.result == fast.result) << program.text();
        ASSERT_LT(2 * fast.misses, slow.misses) << program.text();
      }
    }
  }
}

TEST(TlbHits, LeaveRandomProgramsAsTheyAre) {
  unsigned hits = 0;
  for (unsigned seed = 1; seed <= 150; ++seed) {
    Program program = random_program(seed);
    // Few loads hit the TLB in a program that writes everywhere.
    if (seed % 2 == 0) program.erase_lines_with({"st.", "atom", "red."});
    const FirstRun slow = first_run(program, false), fast = first_run(program, true);
    ASSERT_TRUE(slow.result == fast.result) << program.text();
    hits += slow.misses - fast.misses;
  }
  EXPECT_GT(hits, 100U);
}

// %p0 holds for one lane of the last block, in its last round.
constexpr const char* kAtTheVeryEnd = "mad.lo.u32 %r0, %id, 4, %r7; setp.eq.u32 %p0, %r0, 1502;";

std::string findings_of_late(const std::string& statements) {
  return check(thrice(kFillTile, kAtTheVeryEnd + statements)).findings;
}

TEST(TlbHits, AreStillCheckedForBoundsAlignmentAndDefinedness) {
  const auto global_at = [](const std::string& offset) {
    return findings_of_late("selp.u64 %a0, " + offset +
                            ", 0, %p0; add.u64 %a0, %a0, %data; ld.global.u32 %sum, [%a0];");
  };
  EXPECT_EQ(global_at("16380"), "");
  EXPECT_THAT(global_at("16384"), HasSubstr("out-of-bounds"));
  EXPECT_THAT(global_at("-4"), HasSubstr("out-of-bounds"));
  EXPECT_THAT(global_at("0x100000000"), HasSubstr("out-of-bounds"));
  EXPECT_THAT(global_at("2"), HasSubstr("misaligned"));
  const auto shared_at = [](const std::string& offset) {
    return findings_of_late("selp.u32 %r0, " + offset +
                            ", 0, %p0; add.u32 %r0, %r0, %tile; ld.shared.u32 %r1, [%r0]; "
                            "add.u32 %sum, %sum, %r1;");
  };
  EXPECT_EQ(shared_at("1532"), "");
  EXPECT_THAT(shared_at("1536"), HasSubstr("uninitialized"));
  EXPECT_THAT(shared_at("4096"), HasSubstr("out-of-bounds"));
}

TEST(Guesses, MissNoRaceThatComesAfterManyHarmlessPhases) {
  const std::string read = "ld.shared.u32 %sum, [%tile];";
  const std::string write = "@%p0 st.shared.u32 [%tile], 1;";
  EXPECT_THAT(findings_of_late(read + write + "bar.sync 0;"), HasSubstr("data race"));
  EXPECT_EQ(findings_of_late(read + "bar.sync 0;" + write + "bar.sync 0;"), "");
  EXPECT_EQ(findings_of_late(read + "@%p0 st.shared.u32 [%tile+4], 1; bar.sync 0;"), "");
}

// What each thread leaves in %sum.
template <class Expected>
void expect_sums(const std::string& statements, Expected expected) {
  const Program program{{statements, "st.global.u32 [%result], %sum;"}};
  const std::string out = check(program).memory.substr(2 * std::size_t{Program::kBufferBytes});
  for (unsigned id = 0; id < Program::kBlocks * program.threads; ++id) {
    unsigned sum = 0;
    std::memcpy(&sum, &out[id * sizeof sum], sizeof sum);
    ASSERT_EQ(sum, expected(id / program.threads, id % program.threads)) << statements << id;
  }
}

TEST(Invariants, DifferByBlockAndByThreadAndMayOutnumberTheirBanks) {
  std::string statements = ".reg .b32 %b<41>, %t<41>; mov.u32 %b0, %block; mov.u32 %t0, %thread;";
  for (unsigned i = 1; i <= 40; ++i) {
    statements += fmt::format("add.u32 %b{0}, %b{1}, %block; add.u32 %t{0}, %t{1}, 2;", i, i - 1);
  }
  expect_sums(statements + "mad.lo.u32 %sum, %b40, 1000, %t40;",
              [](unsigned block, unsigned thread) { return 41000 * block + thread + 80; });
}

TEST(Fusion, TakesATermAsItWasWhenItWasComputed) {
  const std::string product = "mov.u32 %r1, %id; mul.lo.u32 %r2, %r1, 3;";
  const auto expected = [](unsigned block, unsigned thread) { return 4 * (96 * block + thread); };
  expect_sums(product + "add.u32 %sum, %id, %r2;", expected);
  expect_sums(product + "mov.u32 %r1, 9; add.u32 %sum, %r2, %id;", expected);
  expect_sums(product + "add.u32 %r3, %r2, %r2; mad.lo.u32 %sum, %id, -2, %r3;", expected);
}

}  // namespace
}  // namespace gridlock::model
