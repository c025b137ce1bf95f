#include <gmock/gmock.h>

#include "report/formats/html.h"
#include "report/formats/json.h"
#include "report/formats/printable.h"
#include "report/formats/sarif.h"
#include "report/formats/text.h"
#include "report/frames.h"
#include "report/samples.h"

namespace gridlock::report {
namespace {

using testing::HasSubstr;
using testing::Not;
using testing::ThrowsMessage;

TEST(Frames, NamesLoseReturnTypesParametersAndScopes) {
  const std::pair<const char*, const char*> names[] = {
      {"_Z3sumIiEvPT_", "sum<int>"},
      {"_ZZ3sumPiE4tile", "tile"},
      {"_ZZ3sumIfLi4EEvPT_E4tile", "tile"},
      {"_ZN2ns4stepILi3EEENSt9enable_ifIXgtT_Li1EEvE4typeEv", "ns::step<3>"},
      {"_ZN36_GLOBAL__N__0a1b2c3d_4_a_cu_deadbeef4scanEPi", "scan"},
      {"_ZN34_INTERNAL_0a1b2c3d_4_a_cu_deadbeef5tableE", "table"},
      {"__nv_static_25__0a1b2c3d_4_a_cu_deadbeef__Z4scanPi", "scan"},
      {"_Z5applyIZ4mainEUliE_EvT_", "apply<main::{lambda(int)#1}>"},
      {"_ZZ4mainENKUliE_clEi", "main::{lambda(int)#1}::operator()"},
      {"_ZN3VecltERKS_", "Vec::operator<"},
      {"plain_c_name", "plain_c_name"},
      {"_Znot_mangled", "_Znot_mangled"}};
  for (const auto& [mangled, name] : names) EXPECT_EQ(short_name(mangled), name);
  EXPECT_EQ(short_name("_Z1kI120" + std::string(120, 'x') + "Evv"), "k<...>");
  EXPECT_EQ(short_name("_ZN3app1kB2v1B3abcEi"), "app::k");
  // Too long for the C++ library.
  EXPECT_EQ(short_name("_ZN3lib1kI" + std::string(5000, 'i') + "EEvv"), "lib::k<...>");
}

TEST(Frames, TheUsersLineIsTheInnermostOutsideLibraries) {
  const Frame library{"/opt/conda/targets/x86_64-linux/include/cuda/atomic", 9};
  const Frame frames[] = {library, {"/home/me/cuda/include/lock.cuh", 4, 2}, {"/home/me/a.cu", 8}};
  const Location location = user_location(frames);
  EXPECT_EQ(location.file, "/home/me/cuda/include/lock.cuh");
  EXPECT_EQ(location.line, 4);
  EXPECT_THAT(location.inner, testing::ElementsAre(library));

  const Location none = user_location(std::span(&library, 1));
  EXPECT_EQ(none.file, "");
  EXPECT_THAT(none.inner, testing::ElementsAre(library));
}

TEST(Printable, EscapesWhatCouldSteerATerminal) {
  EXPECT_EQ(printable("a\tb \xC3\xA9 \xE6\x97\xA5"), "a\tb \xC3\xA9 \xE6\x97\xA5");
  EXPECT_EQ(printable("\x1b[2J\r\n"), "\\x1b[2J\\x0d\\x0a");
  EXPECT_EQ(printable("\xC2\x9B"), "\\xc2\\x9b");  // a one-byte CSI
  EXPECT_EQ(printable("caf\xE9"), "caf\\xe9");     // Latin-1
  EXPECT_EQ(printable("\xC0\x9B"), "\\xc0\\x9b");  // ESC in too many bytes
  EXPECT_EQ(clipped("ab\xC3\xA9", 3), "ab...");
}

TEST(Text, ReadsLikeACompilers) {
  const Report report = sample_report();
  const TextWriter writer(report.sources, false);
  EXPECT_EQ(writer.finding(report.findings[0]) + writer.summary(report),
            "error: data race on nodes[5] in sum<int> (missing-acquire)\n"
            "  src/app.cu:3  read by block 3, thread 7\n"
            "    3 |   total = left + right;\n"
            "  src/app.cu:3  written by block 9, thread 2\n"
            "  The reader did not fence.\n"
            "  fix: add __threadfence() after line 2 (verified: with it, the race is gone)\n\n"
            "gridlock: 1 error in 1 launch on fermi, seed 1; the program exited with 1\n");
  EXPECT_THAT(TextWriter(report.sources, true).finding(report.findings[0]),
              testing::StartsWith("\033[1;31merror:\033[0m"));
}

TEST(Report, JoinsFindingsWithTheSameLinesInAnyOrder) {
  Finding first = sample_race();
  first.locations[1].line = 2;
  Finding again = first;
  std::swap(again.locations[0], again.locations[1]);
  again.message = "data race on nodes[6] in sum<int>";

  Report report;
  EXPECT_EQ(report.add(first), 0);
  EXPECT_EQ(report.add(again), 0);
  EXPECT_EQ(report.add(sample_race()), 1);
  EXPECT_EQ(report.findings[0].count, 62);
}

TEST(Report, IsCleanOnlyIfEverythingWasCheckedAndPassed) {
  Finding warning = sample_race();
  warning.severity = Severity::kWarning;
  EXPECT_EQ((Report{.exit_code = 0, .findings = {warning}}.verdict()), Verdict::kClean);
  EXPECT_EQ((Report{.exit_code = 4}.verdict()), Verdict::kProgramFailed);
  EXPECT_EQ((Report{.exit_code = 0, .incomplete = {"late"}}.verdict()), Verdict::kNotChecked);
  EXPECT_EQ((Report{.findings = {sample_race()}, .incomplete = {"late"}}.verdict()),
            Verdict::kErrors);
  EXPECT_EQ((Report{.findings = {sample_race()}, .unsupported = {{"tex"}}}.verdict()),
            Verdict::kNotChecked);
}

TEST(Report, MergingKeepsSeedsFailuresAndOnlyWhollyUnusedSuppressions) {
  Report all;
  all.merge({.gpu = "fermi", .exit_code = 0, .unused_suppressions = {"s:2", "s:3"}});
  Report other = sample_report();
  other.seed = 7;
  other.suppressed = {{sample_race(), "s:2", ""}};
  all.merge(other);
  EXPECT_EQ(all.exit_code, 1);
  EXPECT_EQ(all.findings.at(0).seed, 7);
  EXPECT_THAT(all.unused_suppressions, testing::ElementsAre("s:3"));
}

TEST(Json, SurvivesARoundTrip) {
  Report report = sample_report();
  report.suppressed = {{sample_race(), "s:2", "known"}};
  report.unsupported = {{"tex is not supported", {.file = "a.cu", .line = 2}}};
  report.gpus = {{"fermi", 1, {0}, 0, "wrong"}};
  report.stopped_by = "--max-launches";
  const std::string text = to_json_text(report);
  EXPECT_THAT(text, HasSubstr(R"("cause": "missing-acquire")"));
  EXPECT_THAT(text, HasSubstr(R"("verified": true)"));
  EXPECT_EQ(to_json_text(report_from_json(text)), text);
}

TEST(Json, RefusesWhatIsNotAReport) {
  const std::pair<std::string, const char*> inputs[] = {
      {"", "parse error"},
      {"[1]", "not a report"},
      {R"({"version": 2, "findings": []})", "version 2"},
      {R"({"version": 1, "program": {}, "findings": [{"kind": "x"}]})", "'x' is not a known kind"},
      {R"({"version": 1, "program": {}, "findings": [], "gpus": [{"findings": [0]}]})", "names no"},
      {std::string(100000, '['), "nested too deeply"}};
  for (const auto& input : inputs) {
    EXPECT_THAT([&] { report_from_json(input.first); },
                ThrowsMessage<std::runtime_error>(HasSubstr(input.second)));
  }
}

TEST(Sarif, HasRulesAndEncodedPathsAndOpensNoAlertForWhatIsSuppressed) {
  Report report = sample_report();
  report.findings[0].locations[0].file = "my code/\xC3\xA9.cu";
  report.findings[0].locations[1].file = "app.cu";
  report.suppressed = {{sample_race(), "s:2", "known"}};
  const std::string text = to_sarif(report);
  for (const char* part : {R"("version": "2.1.0")", R"("ruleId": "data-race")", R"("startLine": 3)",
                           R"("uri": "my%20code/%C3%A9.cu")", R"("uri": "app.cu")",
                           R"(nodes\\[5\\])", "[s:2: known]", R"("executionSuccessful": true)"}) {
    EXPECT_THAT(text, HasSubstr(part));
  }
  EXPECT_EQ(text.find("ruleId"), text.rfind("ruleId"));
}

TEST(Html, HasAnIndexAndNoPictureOfOneThread) {
  Report report = sample_report();
  report.findings.push_back({.kind = Kind::kOutOfBounds,
                             .message = "overrun",
                             .locations = {{.file = "a.cu", .line = 1}}});
  const std::string page = to_html(report);
  for (const char* part : {"href=\"#finding-1\"", "href=\"#finding-2\"", "id=\"finding-2\""})
    EXPECT_THAT(page, HasSubstr(part));
  EXPECT_EQ(page.find("<svg"), page.rfind("<svg"));
}

TEST(Html, DrawsTheMissingEdgeAndKeepsTextAsText) {
  Report report = sample_report();
  const std::string markup = "<script>'\"&";
  Finding& finding = report.findings[0];
  finding.message = finding.notes[0] = finding.timelines[0].thread = markup;
  finding.timelines[0].steps[0].action = finding.locations[1].file = report.gpu = markup;
  report.sources.add(markup, "\n\n" + markup);
  const std::string page = to_html(report);
  EXPECT_THAT(page, Not(HasSubstr("<script")));
  for (const char* part : {"&#60;script&#62;&#39;&#34;&#38;", "missing fence", "not ordered",
                           "total = left + right;"}) {
    EXPECT_THAT(page, HasSubstr(part));
  }
}

}  // namespace
}  // namespace gridlock::report
