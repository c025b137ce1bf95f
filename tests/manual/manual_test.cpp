// The manual's commands print what it shows, and its links lead somewhere.
#include <gmock/gmock.h>

#include <algorithm>
#include <cctype>
#include <regex>

#include "base/files.h"
#include "support/gridlock.h"

namespace gridlock::test {
namespace {

namespace fs = std::filesystem;

struct Example {
  std::string command;
  std::string output{};
};

std::vector<Example> examples_in(const fs::path& page) {
  const std::string text = read_file(page);
  std::vector<Example> examples;
  bool is_in_block = false;
  for (const std::string_view line : split_lines(text)) {
    if (line.starts_with("```")) {
      is_in_block = line == "```console";
    } else if (is_in_block && line.starts_with("$ ")) {
      examples.push_back({std::string(line.substr(2))});
    } else if (is_in_block) {
      examples.back().output += std::string(line) + "\n";
    }
  }
  return examples;
}

// A line of "..." stands for any lines.
bool matches(std::string_view output, std::string_view shown) {
  constexpr std::string_view kGap = "...\n";
  const size_t gap = shown.find(kGap);
  if (gap == shown.npos) return output == shown;
  if (!output.starts_with(shown.substr(0, gap))) return false;
  for (size_t at = gap; at <= output.size(); ++at) {
    if (matches(output.substr(at), shown.substr(gap + kGap.size()))) return true;
  }
  return false;
}

// One shell runs them all, in a folder that looks like the checkout.
void expect_as_shown(const std::vector<Example>& examples) {
  ASSERT_FALSE(examples.empty());
  const TemporaryFolder checkout, outputs;
  for (const char* const name : {"examples", "packaging", "scripts"})
    fs::create_directory_symlink(fs::absolute(name), checkout.path() / name);
  fs::create_directory_symlink(gridlock_path().parent_path().parent_path(),
                               checkout.path() / "build");
  std::string script;
  for (size_t i = 0; i < examples.size(); ++i)
    script += "{ " + examples[i].command + "; } >\"$0/" + std::to_string(i) + "\" 2>&1\n";
  run_command({{"bash", "-c", script, outputs.path()}, {}, checkout.path()});
  for (size_t i = 0; i < examples.size(); ++i) {
    const std::string output = read_file(outputs.path() / std::to_string(i));
    EXPECT_TRUE(matches(output, examples[i].output)) << "$ " << examples[i].command << "\n"
                                                     << output;
  }
}

TEST(Manual, TheReadmesCommandsPrintWhatItShows) {
  std::vector<Example> examples = examples_in("README.md");
  // That one is running now, as CI starts it.
  ASSERT_EQ(
      std::erase_if(examples, [](const Example& one) { return one.command == "scripts/test"; }),
      1U);
  EXPECT_THAT(read_file(".ci/run"), testing::HasSubstr("\nscripts/test\n"));
  expect_as_shown(examples);
}

TEST(Manual, TheTutorialsCommandsPrintWhatItShows) {
  expect_as_shown(examples_in("docs/tutorial.md"));
}

std::vector<std::string> anchors_in(const fs::path& page) {
  const std::string text = read_file(page);
  std::vector<std::string> anchors;
  for (const std::string_view line : split_lines(text)) {
    if (!line.starts_with('#')) continue;
    std::string& anchor = anchors.emplace_back();
    for (const unsigned char c : line.substr(line.find(' ') + 1)) {
      if (std::isalnum(c) != 0 || c == '_' || c == '-' || c == ' ')
        anchor += c == ' ' ? '-' : static_cast<char>(std::tolower(c));
    }
  }
  return anchors;
}

TEST(Manual, EveryLinkLeadsToAFileAndAHeading) {
  std::vector<fs::path> pages = files_in(".", ".md");
  for (const char* const folder : {"docs", "docs/internals"})
    std::ranges::copy(files_in(folder, ".md"), std::back_inserter(pages));
  const std::regex link(R"(\]\(([\w./-]*)(?:#([\w-]+))?\)(?! \{))");
  int links = 0;
  for (const fs::path& page : pages) {
    const std::string text = read_file(page);
    for (std::sregex_iterator found(text.begin(), text.end(), link), end; found != end;
         ++found, ++links) {
      const fs::path target = found->length(1) == 0 ? page : page.parent_path() / found->str(1);
      ASSERT_TRUE(exists(target)) << page << " links to " << target;
      if (found->length(2) != 0) {
        EXPECT_THAT(anchors_in(target), testing::Contains(found->str(2))) << page << ", " << target;
      }
    }
  }
  EXPECT_GT(links, 100);
}

}  // namespace
}  // namespace gridlock::test
