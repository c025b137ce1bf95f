// With any one fence, ordering or barrier of the library weakened, gridlock finds the race. The
// sites are read from the headers, so a new one is tested too, and one that is not needed fails.
#include <fmt/core.h>

#include <map>
#include <regex>

#include "programs.h"

namespace gridlock::test {
namespace {

namespace fs = std::filesystem;

Result check_mutant(const std::string& arguments, const std::string& options = "") {
  Words command = words(options, {MUTANTS, "--"});
  std::ranges::copy(words(arguments), std::back_inserter(command));
  return check(command);
}

std::string without_comment(const std::string& line) { return line.substr(0, line.find("//")); }

Words weakenings_of(const std::string& ordering) {
  const auto has = [&](const char* part) { return ordering.find(part) != std::string::npos; };
  Words result;
  if (has("release") || has("acq_rel") || has("__sync")) result.emplace_back("no-release");
  if (has("acq")) result.emplace_back("no-acquire");
  if (!has("block_") && !has("__sync")) result.emplace_back("narrow");
  return result;
}

struct Site {
  std::size_t line;
  std::string ordering;
};

std::vector<Site> sites_in(const fs::path& header, const std::string& orderings) {
  const std::regex call("(" + orderings + R"()\()");
  const Words lines = lines_of(header);
  std::vector<Site> sites;
  for (std::size_t i = 0; i < lines.size(); ++i) {
    const std::string code = without_comment(lines[i]);
    std::smatch match;
    if (std::regex_search(code, match, call)) sites.push_back({i + 1, match[1]});
  }
  return sites;
}

void expect_race(const fs::path& header, const Site& site, const std::string& how,
                 const std::string& scenario, const std::string& options = "") {
  const std::string mutant =
      fmt::format("{} {} {} {}", header.filename().string(), site.line, how, scenario);
  SCOPED_TRACE(mutant);
  expect_finding(check_mutant(mutant, options), "data-race");
}

TEST(Mutants, AreCleanWhenNothingIsWeakened) { expect_clean(check_mutant("none 0 narrow all")); }

TEST(Mutants, OfEachCudaOrderingRace) {
  const std::map<std::string, std::string> scenarios = {
      {"block_reduce.cuh", "reduce"},
      {"climb.cuh", "rounds=1 leaves=500 climb"},
      {"grid_barrier.cuh", "barrier"},
      {"heap.cuh", "rounds=1 heap leaves=32768 heap-deep"},
      {"last_block.cuh", "last-block"},
      {"linked.cuh", "rounds=1 tree-large"},
      {"meetings.cuh", "rounds=1 leaves=500 climb"},
      {"mutex.cuh", "block=65 mutex cohort block-mutex"},
      {"neighbour_sync.cuh", "neighbours"},
      {"planned.cuh", "rounds=1 plan"},
      {"signal.cuh", "signal signal-block"},
      {"threads.cuh", "turnstile"},
      {"turnstile.cuh", "turnstile"},
  };
  std::size_t headers = 0;
  for (const auto& entry : fs::recursive_directory_iterator("include/gridlock")) {
    const fs::path& header = entry.path();
    if (header.extension() != ".cuh" || header.filename() == "atomics.cuh") continue;
    const std::vector<Site> sites = sites_in(header, R"(\w*(?:acquire|release|acq_rel)|__sync\w+)");
    if (!sites.empty()) ++headers;
    for (const Site& site : sites) {
      for (const std::string& how : weakenings_of(site.ordering)) {
        expect_race(header, site, how, scenarios.at(header.filename()));
      }
    }
  }
  EXPECT_EQ(headers, scenarios.size());
}

TEST(Mutants, OfASignalRaceInEachScope) {
  const fs::path header = "include/gridlock/signal.cuh";
  const std::vector<Site> sites = sites_in(header, "acquire|store_release");
  EXPECT_EQ(sites.size(), 2);
  for (const Site& site : sites) {
    for (const char* scenario :
         {"signal-block", "signal-kernels", "signal-system", "signal-host"}) {
      expect_race(header, site, weakenings_of(site.ordering).front(), scenario);
    }
  }
}

TEST(Mutants, OfASignalRaceBetweenTwoGpus) {
  expect_clean(check_mutant("none 0 narrow signal-peer", "--devices 2"));
  const fs::path header = "include/gridlock/signal.cuh";
  for (const Site& site : sites_in(header, "acquire|store_release")) {
    for (const std::string& how : weakenings_of(site.ordering)) {
      expect_race(header, site, how, "signal-peer", "--devices 2");
    }
  }
}

// It has no fence to weaken: its values are safe because their words are atomic across the GPU.
TEST(Mutants, OfLookBackRaceWithNarrowWords) {
  const fs::path header = "include/gridlock/look_back.cuh";
  const std::vector<Site> sites = sites_in(header, R"(\w+_relaxed)");
  EXPECT_EQ(sites.size(), 2);
  for (const Site& site : sites) expect_race(header, site, "narrow", "look-back");
}

// Checks the OpenCL scenario with a copy of the header in which one line is changed.
Result check_opencl_mutant(Words header, std::size_t index, const std::string& changed,
                           const std::string& gpu, const std::string& scenario) {
  const fs::path folder = fs::path(GRIDLOCK_BUILD_FOLDER) / "tests/library/mutant";
  fs::create_directories(folder / "gridlock");
  header[index] = changed;
  std::ofstream copy(folder / "gridlock/opencl_c.h");
  for (const std::string& line : header) copy << line << '\n';
  copy.close();
  return check({"--gpu", gpu, STRESS_OPENCL, "--", "1",
                "-cl-std=CL2.0 -I " + fs::relative(folder).string(), scenario});
}

TEST(Mutants, OfEachOpenClFenceRace) {
  const std::map<std::string, std::string> scenarios = {{"try_lock_", "critical"},
                                                        {"unlock_", "critical"},
                                                        {"last_group", "last_group"},
                                                        {"climb", "climb"}};
  const std::regex function(R"(^static inline \w+ gridlock_(\w+))");
  const std::regex fence(R"(^ +(GRIDLOCK_FENCE_|barrier)\()");
  const Words header = lines_of("include/gridlock/opencl_c.h");
  std::string inside;
  int sites = 0;
  for (std::size_t i = 0; i < header.size(); ++i) {
    std::smatch match;
    if (std::regex_search(header[i], match, function)) inside = match[1];
    if (!std::regex_search(header[i], match, fence)) continue;
    SCOPED_TRACE(fmt::format("opencl_c.h:{}", i + 1));
    ++sites;
    const auto expect_race_with = [&](const char* weaker) {
      expect_finding(check_opencl_mutant(header, i, weaker, "hopper", scenarios.at(inside)),
                     "data-race");
    };
    const auto has = [&](const char* part) { return header[i].find(part) != std::string::npos; };
    if (has("GRIDLOCK_FENCE_")) expect_race_with("mem_fence(CLK_GLOBAL_MEM_FENCE);");
    if (has("CLK_GLOBAL_MEM_FENCE")) expect_race_with("barrier(CLK_LOCAL_MEM_FENCE);");
    if (has("CLK_LOCAL_MEM_FENCE")) expect_race_with("barrier(CLK_GLOBAL_MEM_FENCE);");
  }
  EXPECT_GE(sites, scenarios.size());
}

}  // namespace
}  // namespace gridlock::test
