#include "ptx/bundle.h"

#include <gmock/gmock.h>

#include <filesystem>

namespace gridlock::ptx {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::MatchesRegex;
using testing::Pair;

TEST(Bundle, PlainPtxIsOnePart) {
  const Bundle bundle = unpack(".version 8.0\n");
  EXPECT_THAT(bundle.parts, ElementsAre(".version 8.0\n"));
  EXPECT_TRUE(bundle.sources.empty());
}

TEST(Bundle, KeepsTwoStringsOfOneNameApart) {
  const std::string file = "\t.file\t1 \"" + std::filesystem::absolute("k.cu").string() + "\"\n";
  Bundle packed;
  packed.add(file, {{"k.cu", "first\r\n\n// gridlock: next part\n"}, {"unused.h", ""}});
  packed.add(file, {{"k.cu", "second"}});
  const Bundle bundle = unpack(pack(packed));
  const auto name = MatchesRegex("k-[0-9a-f]{8}[.]cu");
  ASSERT_THAT(bundle.sources,
              testing::UnorderedElementsAre(Pair(name, "first\n\n// gridlock: next part\n"),
                                            Pair(name, "second\n")));
  ASSERT_EQ(bundle.parts.size(), 2U);
  for (const auto& [own, text] : bundle.sources)
    EXPECT_THAT(bundle.parts[text == "second\n" ? 1 : 0], HasSubstr('"' + own + '"'));
}

}  // namespace
}  // namespace gridlock::ptx
