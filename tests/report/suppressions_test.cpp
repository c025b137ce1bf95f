#include "report/filters/suppressions.h"

#include <gmock/gmock.h>

#include <random>

#include "report/samples.h"

namespace gridlock::report {
namespace {

using testing::HasSubstr;

bool suppresses(const std::string& rule) {
  return Suppressions(parse_suppressions("gridlock-suppressions 1\n" + rule, "s"))
      .match(sample_race(), {})
      .has_value();
}

std::optional<Suppression> match_in(const std::string& source) {
  Sources sources;
  sources.add("src/app.cu", source);
  return Suppressions({}).match(sample_race(), sources);
}

TEST(Suppressions, EveryFieldOfARuleMustMatch) {
  for (const char* rule :
       {"kind=data-race", "cause=missing-acquire kernel=sum*", "kernel=sum<int>", "file=app.cu",
        "file=./src/app.cu line=3", "file=src/*.cu", "file=cub/agent.cuh line=70",
        "function=cub::load", "kind=hang\nkind=data-race"}) {
    EXPECT_TRUE(suppresses(rule)) << rule;
  }
  for (const char* rule :
       {"", "kind=hang", "kind=data-race cause=no-sync", "kernel=sum", "file=pp.cu",
        "file=app.cu line=70", "file=app.cu function=cub::load", "# kind=data-race"}) {
    EXPECT_FALSE(suppresses(rule)) << rule;
  }
}

TEST(Suppressions, FilesReadTheSameHoweverTheyWereSaved) {
  const auto rules = parse_suppressions(
      "\xEF\xBB\xBF# caf\xE9\r\ngridlock-suppressions\t1 \r\n\r\n# two\r\n# lines\r\n"
      "\tkind=hang\tfile=\"my #1 file.cu\" \r\nkernel=k # beside",
      "s");
  ASSERT_EQ(rules.size(), 2);
  EXPECT_EQ(rules[0].kind, Kind::kHang);
  EXPECT_EQ(rules[0].file, "my #1 file.cu");
  EXPECT_EQ(rules[0].line_of_rule, 6);
  EXPECT_EQ(rules[0].reason, "two lines");
  EXPECT_EQ(rules[1].reason, "beside");
}

TEST(Suppressions, MistakesAreNamedWithTheirLine) {
  const std::string heading = "gridlock-suppressions 1\n";
  const std::pair<std::string, const char*> files[] = {
      {"", "s:1: the file must start with 'gridlock-suppressions 1'"},
      {"kind=hang", "s:1: the file must start"},
      {"gridlock-suppressions 2", "s:1: this is version 2"},
      {std::string("g\0r\0", 4), "s:1: this is not UTF-8"},
      {heading + "kind=race", "s:2: 'race' is not a kind"},
      {heading + "colour=red", "s:2: 'colour' is not one of"},
      {heading + "kernel=", "s:2: 'kernel=' is not of the form key=value"},
      {heading + "kind=hang kind=hang", "s:2: kind is given twice"},
      {heading + "file=a line=-1", "s:2: '-1' is not a line number"},
      {heading + "line=4", "s:2: line needs a file"},
      {heading + "file=\"a b", "s:2: a quotation mark is not closed"}};
  for (const auto& file : files) {
    EXPECT_THAT([&] { parse_suppressions(file.first, "s"); },
                testing::ThrowsMessage<std::runtime_error>(HasSubstr(file.second)));
  }
}

TEST(Suppressions, ACommentCoversItsLineOrTheNext) {
  EXPECT_EQ(match_in("\n\nx = 1;  // gridlock: ignore data-race: any value will do")
                .value_or(Suppression{})
                .reason,
            "any value will do");
  EXPECT_TRUE(match_in("\n  /* gridlock: ignore data-race */\r\nx = 1;"));
  EXPECT_FALSE(match_in("\ny = 1;  // gridlock: ignore data-race\nx = 1;"));
  EXPECT_FALSE(match_in("\n\nx = 1;  // gridlock: ignore hang"));
  EXPECT_FALSE(match_in("\n\nx = 1;  // gridlock: ignore data-rase"));
  EXPECT_FALSE(match_in("\n\nputs(\"gridlock: ignore data-race\");"));
}

TEST(Suppressions, EachBuiltInRuleHasAReason) {
  const Suppressions defaults = Suppressions::load({});
  EXPECT_THAT(defaults.rules(),
              testing::Each(testing::Field(&Suppression::reason, testing::Ne(""))));
  EXPECT_FALSE(defaults.match(sample_race(), {}));
}

TEST(Suppressions, CandidatesWaitForTheCause) {
  const Suppressions rules(parse_suppressions(
      "gridlock-suppressions 1\nkind=hang\ncause=no-sync file=app.cu\nkernel=sum*", "s"));
  const Candidates candidates = rules.candidates(sample_race(), {});
  ASSERT_EQ(candidates.size(), 2);
  EXPECT_EQ(first_covering(candidates, Cause::kNoSync)->line_of_rule, 3);
  EXPECT_EQ(first_covering(candidates, Cause::kNone)->line_of_rule, 4);
  EXPECT_EQ(first_covering(candidates, Cause::kStreamOrder)->line_of_rule, 4);
}

TEST(Suppressions, ABuiltInRuleCoversOnlyTheLibrarysOwnPairWithinALaunch) {
  Finding race = sample_race();
  race.locations[0].inner = {{"/cuda/cub/agent/agent_select_if.cuh", 9, 1, "cub::Agent::Scatter"}};
  const Suppressions defaults = Suppressions::load({});
  EXPECT_FALSE(defaults.match(race, {}));
  race.locations[1].inner = {{"/cuda/cub/block/block_load.cuh", 7, 1, "cub::Load"}};
  for (const Cause cause : {Cause::kNone, Cause::kMissingFences, Cause::kStreamOrder}) {
    race.cause = cause;
    EXPECT_EQ(defaults.match(race, {}).has_value(), cause != Cause::kStreamOrder);
  }
}

TEST(Suppressions, ADamagedFileIsRefusedOrHasNoRuleThatMatchesEverything) {
  const std::string good =
      "gridlock-suppressions 1\nkind=hang file=\"a b.cu\" line=4 # why\nfile=./x function=f*\n";
  std::mt19937 random(1);
  for (int round = 0; round < 5000; ++round) {
    std::string text = good;
    for (int change = 0; change < 3; ++change) {
      text.replace(random() % text.size(), random() % 3, random() % 2,
                   good[random() % good.size()]);
    }
    try {
      for (const Suppression& rule : parse_suppressions(text, "s")) {
        EXPECT_TRUE(rule.kind || !rule.file.empty() || !rule.function.empty()) << text;
      }
    } catch (const std::runtime_error& error) {
      EXPECT_THAT(error.what(), testing::StartsWith("s:"));
    }
  }
}

}  // namespace
}  // namespace gridlock::report
