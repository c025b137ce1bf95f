// NVIDIA's fatbinary tool made the samples. The first three hold PTX for compute_80, 90a, 90 and
// 120.
#include "ptx/fatbin.h"

#include <gmock/gmock.h>

#include <cstring>

#include "base/files.h"
#include "ptx/limits.h"
#include "ptx/refusal.h"

namespace gridlock::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::EndsWith;
using testing::HasSubstr;

constexpr const char* kEncodings[] = {"plain", "zstd", "lz4"};

std::string sample(const std::string& name) {
  return read_file("tests/ptx/samples/" + name + ".fatbin");
}

std::vector<std::string> ptx_in(const std::string& bytes) {
  return ptx::ptx_in_fat_binary(std::as_bytes(std::span(bytes))).texts;
}

std::string refusal_for(const std::string& bytes) {
  return refusal_of([&] { ptx_in(bytes); });
}

struct Wrapper {
  std::uint32_t magic = 0x466243b1;
  std::uint32_t version = 1;
  const void* fat_binary = nullptr;
  const void* objects = nullptr;
};

TEST(FatBinary, GivesThePtxThatADriverWouldPrefer) {
  for (const char* encoding : kEncodings) {
    EXPECT_THAT(ptx_in(sample(encoding)),
                ElementsAre(AllOf(HasSubstr(".entry specific"), EndsWith("}\n"))))
        << encoding;
  }
}

TEST(FatBinary, GivesPtxThatIsTooNewIfThereIsNoOther) {
  EXPECT_THAT(ptx_in(sample("too_new")), ElementsAre(HasSubstr(".target sm_120")));
}

TEST(FatBinary, WithoutPtxSaysHowToBuildIt) {
  EXPECT_EQ(refusal_for(sample("no_ptx")),
            "the program holds no PTX: build it under 'gridlock build', or with -gencode "
            "arch=compute_90,code=compute_90");
}

TEST(FatBinary, IsFoundThroughBothWrappers) {
  const std::string first = sample("zstd"), linked = sample("no_ptx"), second = sample("lz4");
  const Wrapper whole{.fat_binary = first.data()};
  EXPECT_EQ(ptx::ptx_in_wrapper(&whole).texts, ptx_in(first));

  const void* const objects[] = {first.data(), linked.data(), second.data(), nullptr};
  const Wrapper relocatable{.version = 2, .fat_binary = linked.data(), .objects = objects};
  EXPECT_THAT(ptx::ptx_in_wrapper(&relocatable).texts,
              ElementsAre(ptx_in(first)[0], ptx_in(second)[0]));
}

TEST(FatBinary, RefusesOtherWrappers) {
  const auto refusal = [](Wrapper wrapper) {
    return refusal_of([&] { ptx::ptx_in_wrapper(&wrapper); });
  };
  EXPECT_THAT(refusal({.magic = 1}), HasSubstr("its wrapper is wrong"));
  EXPECT_THAT(refusal({}), HasSubstr("its wrapper is empty"));
  EXPECT_THAT(refusal({.version = 3}), HasSubstr("version 3"));
}

TEST(FatBinary, RefusesPtxOverTheLimitBeforeUnpackingIt) {
  constexpr std::size_t kTargetAt = 16 + 28, kFlagsAt = 16 + 40, kPlainSizeAt = 16 + 56;
  const std::uint64_t size = ptx::kMaxTextBytes + 1;
  std::string bytes = sample("too_new");
  bytes[kTargetAt] = 90;
  bytes[kFlagsAt + 1] = static_cast<char>(0x80);
  std::memcpy(&bytes[kPlainSizeAt], &size, sizeof size);
  EXPECT_EQ(refusal_for(bytes), "the program's PTX is over the limit of 512 MiB");
}

TEST(FatBinary, IsReadOrRefusedHoweverItIsDamaged) {
  std::mt19937 random(1);
  for (const char* encoding : kEncodings) {
    const std::string whole = sample(encoding);
    EXPECT_THAT(refusal_for(whole.substr(0, whole.size() - 1)), HasSubstr("it is cut short"));
    for (int round = 0; round < 1000; ++round) EXPECT_NO_THROW(refusal_for(damaged(whole, random)));
  }
}

}  // namespace
}  // namespace gridlock::test
