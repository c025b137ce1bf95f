// Sources and built programs as people have them, and patches for them.
#include "cli/steps.h"

namespace gridlock::test {
namespace {

class InFolder : public testing::Test {
 protected:
  InFolder() {
    fs::create_directory(folder);
    fs::create_directory(temporary);
  }

  // With no home folder, and so with a cache of its own.
  Result gridlock(const Words& arguments) const {
    return run_command({Words{gridlock_path(), "check"} + arguments,
                        {{"GRIDLOCK_CACHE", std::nullopt},
                         {"XDG_CACHE_HOME", std::nullopt},
                         {"HOME", std::nullopt},
                         {"TMPDIR", temporary}},
                        folder});
  }

  void run_tool(const Words& command) const {
    const Result result = run_command({command, {}, folder});
    ASSERT_EQ(result.exit_code, 0) << result;
  }

  void nvcc(const Words& flags) const {
    run_tool(Words{GRIDLOCK_NVCC, fs::absolute(kSteps), "-o", "app"} + flags);
  }

  void expect_patch_to_fix(const std::string& source) const {
    const std::string before = read_file(folder / source);
    expect_exit(gridlock({"--patch", "fix.diff", source}), 1, "the patched program checks clean");
    EXPECT_EQ(read_file(folder / source), before);
    run_tool({"patch", "--binary", "-p1", "-i", "fix.diff"});
    const Result patched = gridlock({source});
    expect_exit(patched, 0, "no errors");
    EXPECT_EQ(patched.out, "ok\n");
  }

  TemporaryFolder root;
  fs::path temporary = root.path() / "temporary files";
  fs::path folder = root.path() / "mes donn\u00e9es";
};

TEST_F(InFolder, AnOddlySavedSourceGivesTheSameLineAndPrintsSafely) {
  write_file(folder / "caf\u00e9 1.cu",
             "\xEF\xBB\xBF// caf\xE9\r\n"
             "__global__ void collide(int* out) {\r\n"
             "\tout[0] = blockIdx.x;  // \x1b[2J\xE9\r\n"
             "}\r\n"
             "int main() { int* out; cudaMalloc(&out, 4); collide<<<2, 1>>>(out); }\r\n");
  fs::permissions(folder, fs::perms::owner_write, fs::perm_options::remove);
  const Result result = gridlock({"caf\u00e9 1.cu"});
  fs::permissions(folder, fs::perms::owner_write, fs::perm_options::add);
  expect_exit(result, 1, "  caf\u00e9 1.cu:3  ");
  EXPECT_THAT(result.err, HasSubstr("    3 | \tout[0] = blockIdx.x;  // \\x1b[2J\\xe9\n"));
  EXPECT_EQ(std::distance(fs::directory_iterator(folder), {}), 1);
}

TEST_F(InFolder, AChangedHeaderFlagOrLibraryIsBuiltAgain) {
  const auto make_library = [&](const std::string& value) {
    write_file(folder / "c.c", "int c = " + value + ";");
    run_tool({"cc", "-c", "c.c"});
    run_tool({"ar", "rc", "libc 1.a", "c.o"});
  };
  const auto output = [&](const std::string& flag) {
    return gridlock({flag, "host.c", "-L.", "-lc 1"}).out;
  };
  write_file(folder / "host.c", R"(#include <stdio.h>
#include "a header.h"
extern int c;
int main(void) { printf("%d%d%d", A, B, c); })");
  write_file(folder / "a header.h", "#define A 1");
  make_library("1");
  EXPECT_EQ(output("-DB=1"), "111");
  write_file(folder / "a header.h", "#define A 2");
  EXPECT_EQ(output("-DB=1"), "211");
  EXPECT_EQ(output("-DB=2"), "221");
  make_library("2");
  EXPECT_EQ(output("-DB=2"), "222");
}

TEST_F(InFolder, ASourceThatDoesNotBuildShowsTheCompilersMessage) {
  write_file(folder / "bad.cpp", "int main() { return nonsense; }");
  const Result result = gridlock({"bad.cpp"});
  expect_exit(result, 2, "bad.cpp does not compile");
  EXPECT_THAT(result.err, HasSubstr("nonsense"));
  write_file(folder / "bad.cpp", "int absent(); int main() { return absent(); }");
  expect_exit(gridlock({"bad.cpp"}), 2, "bad.cpp does not link");
}

TEST_F(InFolder, ANameThatNvccWouldGiveToAShellIsRefused) {
  write_file(folder / "a$(b).cu", "int main() {}");
  expect_exit(gridlock({"a$(b).cu"}), 2, "nvcc would hand 'a$(b).cu' to a shell");
}

TEST_F(InFolder, BuiltProgramsAreCheckedInChildrenAndPastTheirRpath) {
  const fs::path toolkit = fs::path(GRIDLOCK_NVCC).parent_path().parent_path();
  nvcc({"-cudart", "shared", "-Xlinker",
        "--disable-new-dtags,-rpath," + (toolkit / "lib64").string()});
  const Result result = gridlock({"sh", "-c", "./app fill && ./app collide collide"});
  expect_exit(result, 1, "1 error in 3 launches");
  EXPECT_THAT(result.err, HasSubstr("add -lineinfo"));
}

TEST_F(InFolder, ALibraryWithMuchThreadLocalStorageStillLoads) {
  write_file(folder / "pool.c", "__thread char pool[8000]; int first(void) { return pool[0]; }");
  write_file(folder / "main.c",
             "int first(void), printf(const char*, ...);\n"
             "int main(void) { printf(\"%d\", first()); }");
  run_tool({"cc", "-shared", "-fPIC", "-ftls-model=initial-exec", "pool.c", "-o", "pool.so"});
  run_tool({"cc", "main.c", "./pool.so", "-o", "app"});
  EXPECT_EQ(gridlock({"./app"}).out, "0");
}

TEST_F(InFolder, APatchReachesAHeaderAndFixesTheProgram) {
  fs::copy_file("tests/cases/core/tree_sum_missing_acquire.cu", folder / "all of it.h");
  write_file(folder / "app.cu", "#include \"all of it.h\"\n");
  expect_patch_to_fix("app.cu");
}

TEST_F(InFolder, APatchReachesAKernelInAString) {
  fs::copy_file("tests/cases/opencl/local_mirror_missing_barrier.cpp", folder / "host.cpp");
  expect_patch_to_fix("host.cpp");
}

TEST(Patch, IsNotWrittenWithoutAFix) {
  const TemporaryFolder folder;
  const fs::path file = folder.path() / "fix.diff";
  expect_exit(check_steps({"collide"}, {"--patch", file}), 1, "fix.diff is not written");
  EXPECT_FALSE(exists(file));
}

}  // namespace
}  // namespace gridlock::test
