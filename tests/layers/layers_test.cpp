// Keeps the shape that docs/internals/architecture.md describes.
#include <gmock/gmock.h>

#include <algorithm>
#include <filesystem>

#include "base/files.h"

namespace gridlock {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::IsEmpty;
using Lines = std::vector<std::string>;

constexpr std::string_view kLayers[] = {"base",    "report",  "toolchain", "ptx", "memory",
                                        "isa",     "machine", "check",     "run", "diagnose",
                                        "wording", "host",    "device",    "api", "cli"};

// The includes in a file of `layer` that name a layer after it.
Lines upward_includes(std::string_view layer, std::string_view text) {
  Lines found;
  for (const std::string_view line : split_lines(text)) {
    const std::size_t start = line.find_first_of("\"<") + 1;
    if (!line.starts_with("#include") || start == 0) continue;
    const std::string_view folder = line.substr(start, line.find('/', start) - start);
    const auto* const used = std::ranges::find(kLayers, folder);
    if (folder == ".." || (used != std::end(kLayers) && used > std::ranges::find(kLayers, layer))) {
      found.emplace_back(line);
    }
  }
  return found;
}

std::vector<fs::path> sources_in(const fs::path& folder) {
  std::vector<fs::path> files;
  for (const fs::path& file : fs::recursive_directory_iterator(folder)) {
    if (file.extension() == ".h" || file.extension() == ".cpp") files.push_back(file);
  }
  EXPECT_THAT(files, testing::Not(IsEmpty())) << folder;
  return files;
}

void expect_no_mention(const fs::path& folder, std::initializer_list<const char*> words) {
  for (const fs::path& file : sources_in(folder)) {
    const std::string text = read_file(file);
    for (const char* const word : words)
      EXPECT_EQ(text.find(word), std::string::npos) << file << " has " << word;
  }
}

TEST(Layers, AnIncludeOfALaterFolderIsFound) {
  EXPECT_THAT(upward_includes("isa",
                              "#include <vector>\n#include \"ptx/type.h\"\n#include \"isa/op.h\"\n"
                              "#include \"machine/gpu.h\"\n#include \"../run/trial.h\"\n"),
              ElementsAre("#include \"machine/gpu.h\"", "#include \"../run/trial.h\""));
}

TEST(Layers, EachFolderUsesOnlyThoseBeforeIt) {
  for (const fs::path& folder : fs::directory_iterator("src")) {
    const std::string layer = folder.filename();
    ASSERT_THAT(kLayers, testing::Contains(layer)) << "give the new folder its place in the list";
    for (const fs::path& file : sources_in(folder)) {
      EXPECT_THAT(upward_includes(layer, read_file(file)), IsEmpty()) << file;
    }
  }
}

TEST(Layers, InstructionsLeaveTheMechanismsOfMemoryToThePort) {
  expect_no_mention(
      "src/machine/instructions",
      {"resolve(", "may_see_other_blocks", "Observer", "listeners", "notify(", "spin.h", "L1Cache",
       "x.port", "undo", ".defined", "->defined", "port/steps.h"});
}

TEST(Layers, OnlyUnsupportedIsThrownThroughTheInterpreter) {
  for (const char* const folder : {"src/machine", "src/check", "src/run"}) {
    for (const fs::path& file : sources_in(folder)) {
      const std::string text = read_file(file);
      for (const std::string_view line : split_lines(text)) {
        const std::string_view code = line.substr(0, line.find("//"));
        EXPECT_EQ(code.find("throw "), code.find("throw Unsupported(")) << file << ": " << line;
      }
    }
  }
}

TEST(Layers, ChecksOpenNoSourceAndKnowNoLanguage) {
  expect_no_mention("src/check", {"Sources", "read_file", "Language"});
}

TEST(Layers, DiagnosisRunsNothingItself) {
  expect_no_mention("src/diagnose", {"ThreadPool", "<thread>", "heap.h", "UndoLog"});
}

}  // namespace
}  // namespace gridlock
