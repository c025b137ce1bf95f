// The commands beside `check`.
#include "cli/steps.h"
#include "report/formats/json.h"
#include "report/names.h"

namespace gridlock::test {
namespace {

TEST(Commands, GpusListsAllEight) {
  const Result result = run_gridlock({"gpus"});
  EXPECT_EQ(split_lines(result.out).size(), 1 + 8);
  EXPECT_THAT(result.out, testing::ContainsRegex("fermi +16 +1536 +8 +128-byte fills +lockstep"));
}

TEST(Commands, VersionAndUsage) {
  EXPECT_THAT(run_gridlock({"--version"}).out, testing::MatchesRegex("gridlock [0-9.]+\n"));
  expect_exit(run_gridlock({}), 2, "Usage:");
  expect_exit(run_gridlock({"chek"}), 2, "chek");
}

TEST(Commands, ExplainHasAnEntryForEachKindAndCause) {
  Words topics(report::kKindNames.begin(), report::kKindNames.end());
  topics.insert(topics.end(), report::kCauseNames.begin() + 1, report::kCauseNames.end());
  for (const std::string& topic : topics) {
    const Result result = run_gridlock({"explain", topic});
    EXPECT_THAT(result.out, testing::ContainsRegex("^#+ [^\n]*`" + topic + "`[^\n]*\n+[^\n]"))
        << result;
    EXPECT_THAT(result.out, Not(HasSubstr("\n## ")));
  }
  expect_exit(run_gridlock({"explain", "luck"}), 2, "'luck' is not a kind or a cause");
}

TEST(Commands, DoctorSaysWhatIsThereAndHowToGetTheRest) {
  const Result whole = run_gridlock({"doctor"});
  EXPECT_EQ(whole.exit_code, 0) << whole;
  EXPECT_THAT(whole.out, testing::ContainsRegex("nvcc +found"));

  const Result bare =
      run_command({{gridlock_path(), "doctor"}, {{"PATH", "/none"}, {"CXX", std::nullopt}}});
  EXPECT_EQ(bare.exit_code, 2);
  EXPECT_THAT(bare.out, HasSubstr("c++ was not found; install the package g++"));
}

TEST(Commands, MergeJoinsShardsAndGivesTheirVerdict) {
  const TemporaryFolder folder;
  const auto shard = [&](const std::string& name, const Words& steps) {
    const fs::path file = folder.path() / name;
    run_gridlock(Words{"check", "--json", file, kSteps, "--"} + steps);
    return file.string();
  };
  const std::string clean = shard("clean", {"excused"});
  const std::string racy = shard("racy", {"collide"});
  const fs::path all = folder.path() / "all";
  expect_exit(run_gridlock({"merge", "--json", all, clean, racy, racy}), 1,
              "1 error, 1 suppressed in 3 launches");
  const report::Report report = report::report_from_json(read_file(all));
  EXPECT_EQ(report.findings.at(0).locations.at(0).line, kCollideLine);
  EXPECT_THAT(report.unused_suppressions, IsEmpty());

  expect_exit(run_gridlock({"merge", clean}), 0, "no errors");
  expect_exit(run_gridlock({"merge", clean, shard("idle", {})}), 2, "no kernel ran");
  expect_exit(run_gridlock({"merge", clean, "LICENSE"}), 2, "cannot merge LICENSE");
}

TEST(Commands, EveryOptionIsInTheManualAndTheManPage) {
  const std::string help = run_gridlock({"check", "--help"}).out;
  const std::string manual = read_file("docs/usage.md");
  std::string man_page = read_file("packaging/gridlock.1");
  std::erase(man_page, '\\');
  int options = 0;
  for (const std::string_view line : split_lines(help)) {
    if (!line.starts_with("  --")) continue;
    const std::string option(line.substr(2, line.find(' ', 2) - 2));
    EXPECT_THAT(manual, HasSubstr("`" + option));
    EXPECT_THAT(man_page, HasSubstr(option));
    ++options;
  }
  EXPECT_GT(options, 10);
}

TEST(Commands, BashCompletesOptionsAndTheirValues) {
  const auto complete = [](const Words& words) {
    const char* script = R"(. packaging/gridlock.bash; COMP_WORDS=("$0" "$@"); COMP_CWORD=$#
                            _gridlock; echo "${COMPREPLY[*]}")";
    return run_command({Words{"bash", "-c", script, gridlock_path()} + words}).out;
  };
  EXPECT_EQ(complete({"ch"}), "check\n");
  EXPECT_EQ(complete({"check", "--sa"}), "--sarif\n");
  EXPECT_EQ(complete({"check", "--gpu", "a"}), "ampere all\n");
  EXPECT_EQ(complete({"check", "--gpu", "=", "f"}), "fermi\n");
  EXPECT_EQ(complete({"explain", "lock"}), "lockstep-spin\n");
}

}  // namespace
}  // namespace gridlock::test
