// SARIF as GitHub needs it: each result on a line of the repository.
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "base/files.h"
#include "support/gridlock.h"

namespace gridlock::test {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

constexpr const char* kOpenClCase = "tests/cases/opencl/local_mirror_missing_barrier.cpp";

class Repository : public testing::Test {
 protected:
  Repository() {
    fs::create_directory(root() / ".git");
    fs::create_directory(root() / "src");
  }
  const fs::path& root() const { return root_.path(); }
  fs::path sarif() const { return root() / "report.sarif"; }

  // The text of the line at which the only result stands, in the file that it must name.
  std::string line_of_result(const std::string& file) const {
    const auto results = nlohmann::json::parse(read_file(sarif()))["runs"][0]["results"];
    EXPECT_EQ(results.size(), 1U);
    const auto place = results.at(0)["locations"].at(0)["physicalLocation"];
    EXPECT_EQ(place["artifactLocation"]["uri"], file);
    const std::string text = read_file(root() / file);
    return std::string(split_lines(text).at(place["region"]["startLine"].get<size_t>() - 1));
  }

 private:
  TemporaryFolder root_;
};

TEST_F(Repository, AKernelInAStringIsFoundInItsFileFromAnyFolderAndAfterAMerge) {
  fs::copy_file(kOpenClCase, root() / "src/host.cpp");
  check({"--sarif", sarif(), "host.cpp"}, root() / "src");
  EXPECT_THAT(line_of_result("src/host.cpp"), HasSubstr("// <- here"));

  run_command({{gridlock_path(), "check", "--json", "part.json", "src/host.cpp"}, {}, root()});
  fs::remove(sarif());
  run_command({{gridlock_path(), "merge", "--sarif", sarif(), "part.json"}, {}, root()});
  EXPECT_THAT(line_of_result("src/host.cpp"), HasSubstr("// <- here"));

  const Result marks = run_command({{"jq", "-r", "-f", "packaging/annotations.jq", sarif()}});
  EXPECT_THAT(marks.out,
              testing::ContainsRegex(
                  R"(^::error file=src/host.cpp,line=[0-9]+::data race on \w+\[[0-9]+\] )"));
}

TEST_F(Repository, AFindingOutsideItStandsAtItsCallerOrItsKernel) {
  write_file(root() / "src/app.cu", "// An app.\n__global__ void k() {\n  helper();\n}\n");
  const auto merge_with = [&](const std::string& locations) {
    write_file(
        root() / "part.json",
        R"({"version": 1, "program": {}, "findings": [{"kind": "data-race", "severity": "error",
                   "kernel": "k", "locations": [{"file": "/elsewhere/helper.cuh", "line": 9})" +
            locations + "]}]}");
    run_command({{gridlock_path(), "merge", "--sarif", sarif(), "part.json"}, {}, root()});
    return line_of_result("src/app.cu");
  };
  EXPECT_EQ(merge_with(R"(, {"file": "src/app.cu", "line": 3, "caller_of": 0})"), "  helper();");
  EXPECT_EQ(merge_with(""), "__global__ void k() {");
}

}  // namespace
}  // namespace gridlock::test
