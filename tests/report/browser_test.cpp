// The HTML page of a real report, as Chromium shows it.
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "base/files.h"
#include "support/gridlock.h"

namespace gridlock::test {
namespace {

using testing::Contains;
using testing::Each;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::IsSubsetOf;
using testing::IsSupersetOf;
using Strings = std::vector<std::string>;

// The report runs no script, so another page holds it in a frame and writes down what it shows.
nlohmann::json inspect(const std::filesystem::path& folder) {
  copy_file("tests/report/inspect.html", folder / "inspect.html");
  const Result browser =
      run_command({{"chromium", "--headless", "--no-sandbox", "--disable-gpu", "--no-first-run",
                    "--disable-background-networking", "--allow-file-access-from-files",
                    "--user-data-dir=" + (folder / "profile").string(), "--dump-dom",
                    "file://" + (folder / "inspect.html").string()}});
  const std::size_t begin = browser.out.find("<xmp>{"), end = browser.out.find("</xmp>");
  if (begin == std::string::npos) throw std::runtime_error("Chromium failed: " + browser.err);
  return nlohmann::json::parse(browser.out.substr(begin + 5, end - begin - 5));
}

TEST(Browser, ShowsTheRaceItsPictureAndMarkupAsText) {
  if (!toolchain::find_program("chromium")) GTEST_SKIP() << "chromium is not installed";
  const TemporaryFolder folder;
  const Result run = check({"--html", folder.path() / "report.html", "tests/checks/faulty.cu", "--",
                            "markup_in_names_and_source"});
  ASSERT_EQ(run.exit_code, 1) << run;
  const nlohmann::json page = inspect(folder.path());

  EXPECT_THAT(page["title"].get<std::string>(), HasSubstr("1 error"));
  EXPECT_THAT(page["headings"].get<Strings>(), Contains(HasSubstr("in mirror<script>")));
  EXPECT_THAT(page["marked"].get<Strings>(),
              Contains(HasSubstr(R"(// </span></pre><img src="x"><script>&amp;)")));
  EXPECT_THAT(page["elements"].get<Strings>(),
              IsSubsetOf({"h1", "h2", "h3", "section", "p", "b", "i", "span", "pre", "figure",
                          "nav", "ol", "li", "a", "svg", "text", "path", "rect"}));
  EXPECT_THAT(page["labels"].get<Strings>(),
              IsSupersetOf({"write", "missing barrier", "read", "not ordered"}));
  EXPECT_THAT(page["clipped"].get<Strings>(), IsEmpty());
  // The page's own policy must let its style through.
  EXPECT_THAT(page["missing_dashes"].get<Strings>(),
              testing::AllOf(testing::SizeIs(1), Each("5px, 3px")));
  EXPECT_EQ(page["requests"], 0);
}

}  // namespace
}  // namespace gridlock::test
