#include <gmock/gmock.h>

#include <atomic>
#include <thread>

#include "toolchain/build_line.h"
#include "toolchain/cache.h"
#include "toolchain/nvcc_flags.h"
#include "toolchain/process.h"

namespace gridlock::toolchain {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;
using Words = std::vector<std::string>;

// Its one product is a copy of the header, padded to 10 kB.
class CacheTest : public testing::Test {
 protected:
  CacheTest() { write_file(header, "first"); }

  Cache::Entry get(
      const std::string& key, const std::function<void()>& meanwhile = [] {}) {
    return cache.get(Words{key}, [&](const fs::path& entry) {
      ++builds;
      write_file(entry / "product", read_file(header));
      write_file(entry / "padding", std::string(10000, ' '));
      meanwhile();
      return std::vector{header};
    });
  }

  std::string product(const std::string& key) { return read_file(get(key).folder / "product"); }

  TemporaryFolder folder;
  fs::path header = folder.path() / "a header.h";
  Cache cache{folder.path() / "cache", 25000};
  std::atomic<int> builds = 0;
};

TEST_F(CacheTest, BuildsAgainOnlyWhenTheKeyOrAnInputChanges) {
  EXPECT_EQ(product("a"), "first");
  write_file(header, "first");
  EXPECT_EQ(product("a"), "first");
  EXPECT_EQ(builds, 1);
  write_file(header, "other");
  EXPECT_EQ(product("a"), "other");
  get("b");
  EXPECT_EQ(builds, 3);
}

TEST_F(CacheTest, AnInputSavedDuringTheBuildIsNotTakenForBuilt) {
  get("a", [&] {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));  // files have a coarse clock
    write_file(header, "later");
  });
  EXPECT_EQ(product("a"), "later");
}

TEST_F(CacheTest, ADamagedEntryIsBuiltAgain) {
  write_file(get("a").folder / "product", "fir");
  EXPECT_EQ(product("a"), "first");
  fs::remove(get("a").folder / "product");
  EXPECT_EQ(product("a"), "first");
}

TEST_F(CacheTest, AFailedBuildLeavesNothing) {
  EXPECT_THROW(get("a", [] { throw std::runtime_error("no"); }), std::runtime_error);
  EXPECT_TRUE(fs::is_empty(cache.folder() / "v1"));
}

TEST_F(CacheTest, WhatAKilledBuildLeftIsNotUsedAndIsSweptUp) {
  EXPECT_EXIT(get("a", [] { raise(SIGKILL); }), testing::KilledBySignal(SIGKILL), "");
  get("b");
  for (const fs::path& item : fs::directory_iterator(cache.folder() / "v1")) {
    EXPECT_NE(item.extension(), ".partial");
  }
  get("a");
  EXPECT_EQ(builds, 2);
}

TEST_F(CacheTest, ManyAtOnceShareOneBuild) {
  {
    std::vector<std::jthread> users(8);
    for (std::jthread& user : users) user = std::jthread([&] { EXPECT_EQ(product("a"), "first"); });
  }
  EXPECT_EQ(builds, 1);
}

TEST_F(CacheTest, KeepsToItsLimitButSparesWhatIsInUse) {
  const Cache::Entry held = get("a");
  const fs::path idle = get("b").folder;
  const fs::path newest = get("c").folder;
  EXPECT_TRUE(exists(held.folder));
  EXPECT_FALSE(exists(idle));
  EXPECT_TRUE(exists(newest));
}

TEST(Dependencies, AreReadWithTheirEscapes) {
  EXPECT_THAT(parse_dependencies("a.o : my\\ file.cu \\\n  /x/a$$b.h c\\#.h\nc.h:\n"),
              ElementsAre("my file.cu", "/x/a$b.h", "c#.h"));
}

TEST(Process, GetsItsArgumentsUntouchedAndItsOwnEnvironment) {
  EXPECT_EQ(run({{"printf", "%s|", "a b", "$HOME;*"}}).output, "a b|$HOME;*|");
  const Outcome outcome = run({{"sh", "-c", "echo $A-$HOME; pwd >&2; kill -9 $$"},
                               {{"A", "1"}, {"HOME", std::nullopt}},
                               "/"});
  EXPECT_EQ(outcome.output, "1-\n/\n");
  EXPECT_EQ(outcome.exit_code, 137);
  EXPECT_THROW(run({{"/no/such/tool"}}), std::system_error);
}

TEST(BuildLine, KeepsAPastedLineButAsksForPtxAndNoOutput) {
  const BuildLine line = read_build_line(
      Words{"/opt/bin/nvcc", "-O3", "-gencode", "arch=compute_80,code=sm_80", "-arch=sm_86", "-o",
            "out", "-Xcompiler", "-fopenmp", "a.cu", "b.cpp", "-DN=4", "c.o", "-lcublas",
            "--cudart=static", "-Werror", "reorder", "-x", "cu"});
  EXPECT_TRUE(line.cuda);
  EXPECT_THAT(line.sources, ElementsAre("a.cu", "b.cpp"));
  EXPECT_EQ(line.compile_flags, (Words{"-O3", "-Xcompiler", "-fopenmp", "-DN=4", "-Werror",
                                       "reorder", "-x", "cu", "-arch=compute_86"}));
  EXPECT_EQ(line.link_flags, (Words{"-O3", "-Xcompiler", "-fopenmp", "-DN=4", "c.o", "-lcublas",
                                    "-Werror", "reorder", "-arch=compute_86"}));
  EXPECT_THAT(line.notes,
              ElementsAre(HasSubstr("-gencode arch=compute_80,code=sm_80 -arch=sm_86")));
}

TEST(NvccFlags, GetThePtxThatTheModelGpuPrefers) {
  const auto added = [](Words flags) {
    const std::size_t given = flags.size();
    flags = with_ptx_and_lines(flags);
    return Words(flags.begin() + given, flags.end());
  };
  EXPECT_THAT(added({"nvcc", "a.cu"}), ElementsAre("-lineinfo", "-g"));
  EXPECT_THAT(added({"-ptx", "-arch=sm_80", "-G", "-g"}), ElementsAre());
  const auto target = [&](Words flags) { return added(std::move(flags)).front().substr(14); };
  EXPECT_EQ(target({"--generate-code=arch=compute_120,code=[sm_120]", "-gencode",
                    "arch=compute_86,code=sm_86", "-arch", "sm_60"}),
            "compute_86,code=compute_86");
  EXPECT_EQ(target({"-arch=sm_90", "-gencode=arch=compute_90a,code=sm_90a"}),
            "compute_90a,code=compute_90a");
  EXPECT_EQ(target({"-arch=sm_120", "-arch=sm_100a", "-arch=sm_100"}),
            "compute_100,code=compute_100");
  EXPECT_THAT(with_ptx_and_lines(Words{"-arch", "native"}), testing::Contains("-arch=sm_90"));
}

TEST(BuildLine, WithNoCudaIsAnOpenClHosts) {
  const BuildLine line = read_build_line(Words{"-Werror", "host.c"});
  EXPECT_FALSE(line.cuda);
  EXPECT_THAT(line.sources, ElementsAre("host.c"));
  EXPECT_THAT(line.compile_flags, ElementsAre("-Werror"));
}

}  // namespace
}  // namespace gridlock::toolchain
