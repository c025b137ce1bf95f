// Holds the race detector to the reference checker, and to correct programs with one piece of
// synchronization deleted. docs/validation.md has the figures that these tests print.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <set>

#include "base/files.h"
#include "base/invariant.h"
#include "model/loaded.h"
#include "model/reference.h"

namespace gridlock::model {
namespace {

using LinePairs = std::set<std::pair<u32, u32>>;  // indexes into Program::lines

struct Comparison {
  LinePairs races;  // by the reference
  bool reported;    // gridlock found any
};

// Both checkers watch one execution. Fails the test for a race that only gridlock sees. A program
// whose blocks need each other is interleaved, whatever the strategy.
Comparison compare(const Program& program, u64 seed,
                   run::Strategy strategy = run::Strategy::kIsolated, bool shortcuts = true) {
  Loaded loaded(program);
  Reference reference;
  run::Runner runner(loaded.memory, {});
  runner.begin(loaded.request);
  const auto attempt = [&](run::Strategy forced) {
    run::Plan plan = plan_for(forced, seed, loaded.request, {});
    plan.tracer = &reference;
    plan.shortcuts = shortcuts;
    return runner.attempt(plan);
  };
  run::Trial trial = attempt(strategy);
  if (!trial.completed()) trial = attempt(run::Strategy::kInterleaved);
  EXPECT_EQ(trial.outcome.ending, machine::Ending::kFinished) << program.text();

  const auto line = [&](const machine::Place& place) -> u32 {
    return trial.run->site(place.site).instruction->ptx_line - 2;
  };
  const auto same = [](const machine::Place& a, const machine::Place& b) {
    return a.site == b.site && a.block == b.block && a.thread == b.thread;
  };
  Comparison comparison{{}, !trial.races.empty()};
  const Reference::Race* last = nullptr;
  for (const Reference::Race& race : reference.races()) {
    if (!last || last->first.site != race.first.site || last->second.site != race.second.site)
      comparison.races.emplace(line(race.first), line(race.second));
    last = &race;
  }
  for (const check::Race& race : trial.races) {
    // Of the threads that ran one strong write to a word, gridlock may name any.
    const bool any_thread = trial.run->site(race.first.site).writes_strongly();
    const bool confirmed = std::ranges::any_of(reference.races(), [&](const Reference::Race& real) {
      return same(real.second, race.second) &&
             (any_thread ? real.first.site == race.first.site : same(real.first, race.first));
    });
    if (confirmed) continue;
    ADD_FAILURE() << fmt::format(
        "false alarm with seed {} and clusters of {}: block {} thread {} in statement {}, then "
        "block {} thread {} in statement {}, of\n{}",
        seed, program.cluster_blocks, race.first.block, race.first.thread, line(race.first),
        race.second.block, race.second.thread, line(race.second), program.text());
    break;
  }
  return comparison;
}

struct Tally {
  u32 programs = 0;
  u32 racy = 0;
  u32 missed = 0;

  void add(const Comparison& comparison) {
    ++programs;
    racy += !comparison.races.empty();
    missed += !comparison.races.empty() && !comparison.reported;
  }
  void print(std::string_view name) const {
    fmt::print("{}: {} programs, {} racy, {} missed\n", name, programs, racy, missed);
  }
};

TEST(Litmus, MessagePassingRacesUnlessBothSidesOrderWidelyEnough) {
  Tally tally;
  for (const auto& [program, ordered] : message_passing()) {
    const Comparison comparison = compare(program, tally.programs);
    ASSERT_EQ(comparison.races.empty(), ordered) << program.text();
    ASSERT_EQ(comparison.reported, !ordered) << program.text();
    tally.add(comparison);
  }
  tally.print("message passing");
}

TEST(Litmus, LongerShapesRaiseNoFalseAlarmAndFewRacesAreMissed) {
  Tally tally;
  for (const auto& [program, ordered] : longer_shapes()) {
    const Comparison comparison = compare(program, tally.programs);
    EXPECT_TRUE(comparison.races.empty() || !ordered) << program.text();
    tally.add(comparison);
  }
  tally.print("longer shapes");
  EXPECT_EQ(tally.missed, 3U);
}

TEST(Litmus, AProxyFenceCountsOnlyOnThePathAndForItsMemory) {
  Tally tally;
  for (const auto& [program, ordered] : proxy_fences()) {
    const Comparison comparison = compare(program, tally.programs);
    ASSERT_EQ(comparison.races.empty(), ordered) << program.text();
    ASSERT_EQ(comparison.reported, !ordered) << program.text();
    tally.add(comparison);
  }
  tally.print("proxy fences");
}

TEST(RandomPipelines, RaiseNoFalseAlarmAndFewRacesAreMissed) {
  const char* const wanted = std::getenv("GRIDLOCK_RANDOM_PROGRAMS");
  const u32 seeds = wanted != nullptr ? std::stoul(wanted) : 60;
  Tally tally;
  for (u32 seed = 1; seed <= seeds; ++seed) {
    for (const u32 faults : {0, 1, 2}) {
      const Program program = random_pipeline(seed, faults);
      const Comparison comparison = compare(program, seed, run::Strategy::kIsolated, seed % 4 != 0);
      EXPECT_TRUE(faults != 0 || comparison.races.empty()) << program.text();
      tally.add(comparison);
    }
  }
  tally.print("random pipelines");
  EXPECT_GT(tally.racy, seeds);
  if (wanted == nullptr) {
    EXPECT_EQ(tally.missed, 8U);  // each lacks a proxy fence after a cp.async
  }
}

// Deletes accesses so that just one of the races is left, or else that one too.
void thin_out(Program& program, const LinePairs& races, u32 seed) {
  const auto [first, second] = *std::next(races.begin(), seed % races.size());
  bool deleted = false;
  for (const auto& [one, other] : races) {
    const u32 victim = other == first || other == second ? one : other;
    if (victim == first || victim == second) continue;
    if (program.lines[one].empty() || program.lines[other].empty()) continue;
    program.lines[victim].clear();
    deleted = true;
  }
  if (!deleted) program.lines[second].clear();
}

// Calls visit(program, comparison) for a random program, and for each step of making it race-free.
template <class Visit>
void for_each_variant(u32 seed, Visit visit, std::initializer_list<const char*> without = {}) {
  Program program = random_program(seed);
  program.erase_lines_with(without);
  for (;;) {
    const Comparison comparison = compare(program, seed);
    visit(program, comparison);
    if (comparison.races.empty()) return;
    thin_out(program, comparison.races, seed);
  }
}

TEST(RandomPrograms, RaiseNoFalseAlarmAndFewRacesAreMissed) {
  const char* const wanted = std::getenv("GRIDLOCK_RANDOM_PROGRAMS");
  const u32 seeds = wanted != nullptr ? std::stoul(wanted) : 300;
  Tally all, single;
  for (u32 seed = 1; seed <= seeds; ++seed) {
    for_each_variant(seed, [&](const Program&, const Comparison& comparison) {
      all.add(comparison);
      if (comparison.races.size() == 1) single.add(comparison);
    });
  }
  all.print("random programs");
  single.print("those in which one pair of statements races");
  EXPECT_GT(single.racy, seeds / 2);
  if (wanted == nullptr) {
    EXPECT_EQ(all.missed, 5U);
  }
}

TEST(RandomPrograms, GetTheSameVerdictFromAShadowWithNoShortcuts) {
  u32 racy = 0;
  for (u32 seed = 1; seed <= 100; ++seed) {
    for_each_variant(seed, [&](const Program& program, const Comparison& comparison) {
      const Comparison plain = compare(program, seed, run::Strategy::kIsolated, false);
      EXPECT_EQ(plain.reported, comparison.reported) << seed << program.text();
      racy += plain.reported;
    });
  }
  EXPECT_GT(racy, 150U);
}

TEST(RandomPrograms, RaiseNoFalseAlarmUnderAnyStrategyForced) {
  for (const auto& [strategy, missed] :
       {std::pair(run::Strategy::kInterleaved, 1U), std::pair(run::Strategy::kFullGpu, 1U),
        std::pair(run::Strategy::kRounds, 1U)}) {
    Tally tally;
    for (u32 seed = 1; seed <= 50; ++seed) {
      for_each_variant(seed, [&, forced = strategy](const Program& program, const Comparison&) {
        tally.add(compare(program, seed, forced));
      });
    }
    EXPECT_GT(tally.racy, 60U);
    EXPECT_EQ(tally.missed, missed);
  }
}

// The reference can't watch several threads, so the parallel strategy is held to the isolated one.
TEST(RandomPrograms, StandInParallelOnlyIfCleanAndAsOnOneThread) {
  u32 stood = 0;
  for (u32 seed = 1; seed <= 80; ++seed) {
    for_each_variant(seed,
                     [&](const Program& program, const Comparison& comparison) {
                       Loaded loaded(program);
                       run::Runner runner(loaded.memory, {.jobs = 3});
                       runner.begin(loaded.request);
                       if (!runner.attempt(run::Strategy::kParallel, seed).completed()) return;
                       ++stood;
                       const std::string memory = loaded.contents();
                       EXPECT_FALSE(comparison.reported) << program.text();
                       EXPECT_TRUE(runner.attempt(run::Strategy::kIsolated, seed).completed());
                       EXPECT_TRUE(loaded.contents() == memory) << program.text();
                     },
                     {"atom", "ld.relaxed", "ld.acquire"});
  }
  EXPECT_GT(stood, 10U);
}

// Whether the rounds stood on several threads, which they may only if they would be clean on one.
bool stands_in_rounds(const Program& program, u32 seed) {
  Loaded loaded(program);
  run::Runner runner(loaded.memory, {.jobs = 2 + seed % 3});
  runner.begin(loaded.request);
  run::Plan plan = plan_for(run::Strategy::kRounds, seed, loaded.request, runner.settings());
  const run::Trial shared = runner.attempt(plan);
  if (shared.status == run::Trial::Status::kNeedsOneThread) return false;
  const std::string memory = loaded.contents();
  plan.threads = 1;
  const run::Trial alone = runner.attempt(plan);
  EXPECT_EQ(shared.status, alone.status) << program.text();
  if (!shared.completed()) return false;
  EXPECT_TRUE(alone.clean()) << program.text();
  EXPECT_EQ(shared.outcome.work, alone.outcome.work) << program.text();
  EXPECT_TRUE(loaded.contents() == memory) << program.text();
  return true;
}

TEST(InRounds, OrderedProgramsStandOnSeveralThreadsAndNoOthers) {
  constexpr u32 kStride = kChecksInvariants ? 7 : 1;  // the sanitizers would take minutes
  u32 seed = 0, ordered_ones = 0, stood = 0;
  for (const auto& litmus : {message_passing(), longer_shapes()}) {
    for (const auto& [program, ordered] : litmus) {
      if (++seed % kStride != 0) continue;
      ordered_ones += ordered;
      stood += stands_in_rounds(program, seed) && ordered;
    }
  }
  fmt::print("{} of {} ordered programs stood\n", stood, ordered_ones);
  EXPECT_GT(stood, ordered_ones * 9 / 10);
}

TEST(InRounds, RandomProgramsStandOnSeveralThreadsOnlyAsOnOne) {
  u32 stood = 0;
  for (u32 seed = 1; seed <= 80; ++seed) {
    for_each_variant(seed, [&](const Program& program, const Comparison&) {
      stood += stands_in_rounds(program, seed);
    });
  }
  EXPECT_GT(stood, 5U);
}

void expect_same_with_three_jobs(const Program& program) {
  const Result alone = check(program, 1), shared = check(program, 3);
  EXPECT_EQ(alone.ending, shared.ending) << program.text();
  EXPECT_EQ(alone.findings, shared.findings) << program.text();
  EXPECT_TRUE(alone.memory == shared.memory) << program.text();
}

TEST(RandomPrograms, GiveTheSameFindingsAndMemoryWithThreeJobs) {
  for (u32 seed = 1; seed <= 60; ++seed) {
    for_each_variant(seed, [](const Program& program, const Comparison& comparison) {
      if (comparison.races.size() <= 1) expect_same_with_three_jobs(program);
    });
  }
}

Program read_program(const std::filesystem::path& file) {
  const std::string text = read_file(file);
  Program program{.threads = 64};
  if (text.find("barrier.cluster") != std::string::npos) program.cluster_blocks = 2;
  for (const std::string_view line : split_lines(text)) program.lines.emplace_back(line);
  return program;
}

bool synchronizes(std::string_view line) {
  const std::string_view code = line.substr(0, line.find("//"));
  return std::ranges::any_of(
      std::array{"bar.sync", "bar.warp.sync", "barrier.cluster", "fence.", "membar", "wait"},
      [&](const char* word) { return code.find(word) != std::string_view::npos; });
}

// A line whose deletion passes says why, in a comment that starts with "Spare:".
TEST(Deletions, AreCaughtUnlessTheLineIsSpare) {
  u32 programs = 0, deletions = 0, caught = 0;
  for (const auto& file : std::filesystem::directory_iterator("tests/model/correct")) {
    SCOPED_TRACE(file.path());
    const Program correct = read_program(file);
    ++programs;
    EXPECT_EQ(check(correct).findings, "");
    expect_same_with_three_jobs(correct);
    for (u32 i = 0; i < correct.lines.size(); ++i) {
      if (!synchronizes(correct.lines[i])) continue;
      Program mutant = correct;
      mutant.lines[i].clear();
      const bool found = !check(mutant).findings.empty();
      const bool spare = correct.lines[i].find("// Spare:") != std::string::npos;
      EXPECT_EQ(found, !spare) << "line " << i + 1 << ": " << correct.lines[i];
      if (spare) {
        EXPECT_EQ(compare(mutant, 1).races, LinePairs{}) << "line " << i + 1;
      }
      ++deletions;
      caught += found;
    }
  }
  fmt::print("{} correct programs: {} deletions, {} caught\n", programs, deletions, caught);
  EXPECT_GE(programs, 12U);
}

}  // namespace
}  // namespace gridlock::model
