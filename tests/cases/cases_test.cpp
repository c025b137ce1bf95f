// README.md gives the format of a case.
#include <gmock/gmock.h>

#include <algorithm>
#include <regex>
#include <set>
#include <sstream>

#include "base/files.h"
#include "report/names.h"
#include "support/gridlock.h"

namespace gridlock::test {
namespace {

namespace fs = std::filesystem;
using report::Cause;
using report::Finding;
using report::Kind;
using Words = std::vector<std::string>;

Words words_of(const std::string& text) {
  std::istringstream stream(text);
  return {std::istream_iterator<std::string>(stream), {}};
}

bool printed(const Result& result, const std::string& word) {
  return std::ranges::count(words_of(result.out), word) > 0;
}

bool has_verifiable_fix(Cause cause) {
  return std::set{Cause::kMissingRelease, Cause::kMissingAcquire, Cause::kMissingFences,
                  Cause::kNarrowScope,    Cause::kMissingBarrier, Cause::kMissingWarpSync}
      .contains(cause);
}

class Case : public testing::TestWithParam<std::string> {
 protected:
  std::string header_text(const std::string& name) const {
    const std::string start = "// " + name + ": ";
    for (const std::string_view line : split_lines(text_)) {
      if (line.starts_with(start)) return std::string(line.substr(start.size()));
    }
    return "";
  }
  Words header(const std::string& name) const { return words_of(header_text(name)); }

  std::string gpu() const { return header("gpu").empty() ? "hopper" : header("gpu").front(); }

  Result run(const std::string& gpu, int seed, Words options = {}) const {
    std::ranges::copy(header("flags"), std::back_inserter(options));
    std::ranges::copy(header("options"), std::back_inserter(options));
    options.insert(options.end(), {"--gpu", gpu, "--seed", std::to_string(seed), GetParam()});
    return check(options);
  }

  // An OpenCL kernel's lines count from the start of its string.
  std::set<std::uint32_t> marked_lines() const {
    const size_t string = text_.find("R\"CL(");
    std::set<std::uint32_t> marked;
    std::uint32_t number = 0;
    for (const auto line :
         split_lines(std::string_view(text_).substr(string == text_.npos ? 0 : string))) {
      ++number;
      if (line.find("// <- here") != line.npos) marked.insert(number);
    }
    return marked;
  }

  void expect_clean(const Words& options) const {
    for (int seed = 1; seed <= 3; ++seed) {
      const Result result = run(gpu(), seed, options);
      ASSERT_TRUE(result.exit_code == 0 && result.labels().empty() && printed(result, "ok"))
          << "seed " << seed << ": " << result;
    }
  }

  void expect_fault(const Result& result, const Words& expected) const {
    SCOPED_TRACE(result);
    const std::set<std::uint32_t> marked = marked_lines();
    const std::vector<Finding>& findings = result.report.findings;
    const auto finding = std::ranges::find_if(findings, [&](const Finding& each) {
      const auto is_marked = [&](const auto& place) { return marked.contains(place.line); };
      const auto leads_to_mark = [&](const Location& location) {
        return is_marked(location) || std::ranges::any_of(location.callers, is_marked);
      };
      return name(each.kind) == expected[0] &&
             (marked.empty() || std::ranges::any_of(each.locations, leads_to_mark));
    });
    ASSERT_NE(finding, findings.end()) << "no " << expected[0] << " on a marked line";
    if (expected.size() > 1) {
      EXPECT_EQ(name(finding->cause), expected[1]);
    }
    const bool may_warn =
        header("severity").empty() &&
        (finding->kind == Kind::kVolatileRace || finding->kind == Kind::kBarrierDivergence ||
         finding->kind == Kind::kApiError);
    EXPECT_TRUE(finding->severity == report::Severity::kError || may_warn);
    for (const std::string& most : header("most")) EXPECT_LE(findings.size(), std::stoul(most));
    EXPECT_EQ(result.exit_code == 1, result.report.count(report::Severity::kError) > 0);
    EXPECT_NE(result.exit_code, 2);
    EXPECT_TRUE(!has_verifiable_fix(finding->cause) || (finding->fix && finding->fix->verified));
    EXPECT_THAT(result.err, testing::HasSubstr(header_text("quotes")));
    EXPECT_TRUE(std::regex_search(result.err, std::regex(header_text("says"))));
    EXPECT_THAT(result.labels(), testing::Contains(testing::StartsWith(header_text("also"))));
    for (const Finding& other : findings) {
      const bool related = other.kind == Kind::kDataRace || other.kind == Kind::kVolatileRace ||
                           other.kind == Kind::kHang;
      EXPECT_TRUE(related || finding->kind != Kind::kDataRace)
          << "this merely follows: " << label(other);
    }
  }

  void expect_outcome(const std::string& gpu, const std::string& outcome) const {
    for (int seed = 1; seed <= 5; ++seed) {
      const Result result = run(gpu, seed);
      if (outcome == "ok") {
        ASSERT_TRUE(printed(result, "ok")) << gpu << ", seed " << seed << ": " << result;
      } else if (outcome == "hang"
                     ? std::ranges::count(result.report.findings, Kind::kHang, &Finding::kind) > 0
                     : printed(result, outcome)) {
        return;
      }
    }
    EXPECT_EQ(outcome, "ok") << "no seed has that outcome on " << gpu;
  }

  void expect_usual_outcomes() const {
    if (header("usually").empty()) return;
    const Result result = run("all", 1);
    Words outcomes;
    for (const report::GpuRun& row : result.report.gpus)
      outcomes.push_back(row.gpu + "=" + row.last_line);
    EXPECT_THAT(outcomes, testing::IsSupersetOf(header("usually"))) << result;
  }

  // The record is the whole report, and then the patch, if there is one.
  Result run_and_compare() const {
    const TemporaryFolder folder;
    const std::string patch = folder.path() / "fix.diff";
    Result result = run(gpu(), 1, {"--patch", patch});
    std::string record = result.err;
    for (size_t at = 0; (at = record.find(patch)) != record.npos;)
      record.replace(at, patch.size(), "fix.diff");
    for (const fs::path& file : fs::directory_iterator(folder.path())) record += read_file(file);
    expect_recorded(record, fs::path(GetParam()).replace_extension(".stderr"));
    return result;
  }

 private:
  std::string text_ = read_file(GetParam());
};

TEST_P(Case, HasItsVerdict) {
  const Words expected = header("expect");
  ASSERT_FALSE(expected.empty());
  const Result result = run_and_compare();
  if (expected[0] == "clean") return expect_clean({});

  expect_fault(result, expected);
  expect_clean({"-DFIXED"});
  expect_usual_outcomes();
  for (const std::string& pair : header("prints")) {
    expect_outcome(pair.substr(0, pair.find('=')), pair.substr(pair.find('=') + 1));
  }
}

Words all_cases() {
  std::set<std::string> files;
  for (auto item = fs::recursive_directory_iterator("tests/cases"); item != fs::end(item); ++item) {
    const fs::path& file = item->path();
    if (item.depth() == 1 && (file.extension() == ".cu" || file.extension() == ".cpp"))
      files.insert(file);
  }
  return {files.begin(), files.end()};
}

// A case exits with 0 only if its result is right, so a patched one that checks clean is right.
TEST(Patches, MendNineInTenOfTheCasesThatLackSynchronization) {
  const std::regex lacks(R"(\((missing-[a-z-]+|narrow-scope)\)\n)");
  Words all, mended;
  for (const fs::path& file : fs::recursive_directory_iterator("tests/cases")) {
    const std::string record = file.extension() == ".stderr" ? read_file(file) : "";
    // The Python tests patch their own cases.
    if (!std::regex_search(record, lacks) || exists(fs::path(file).replace_extension(".py")))
      continue;
    all.push_back(file);
    if (record.find("the patched program checks clean") != record.npos) mended.push_back(file);
  }
  ASSERT_THAT(all, testing::Not(testing::IsEmpty()));
  EXPECT_GE(10 * mended.size(), 9 * all.size()) << mended.size() << " of " << all.size();
}

INSTANTIATE_TEST_SUITE_P(All, Case, testing::ValuesIn(all_cases()), [](const auto& each) {
  const fs::path file = each.param;
  return file.parent_path().filename().string() + "_" + file.stem().string();
});

}  // namespace
}  // namespace gridlock::test
