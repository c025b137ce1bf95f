// Causes, suppression and what is left out, on kernels of a few lines.
#include "diagnose/kernel.h"

namespace gridlock::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::UnorderedElementsAre;

// Each thread reads the word of a thread in the other warp, with no barrier, and computes
// with it.
Lines exchange() {
  return {"st.shared.u32 [own], id", "xor.b32 s, own, 128; ld.shared.u32 r, [s]",
          "mul.lo.u32 r, r, 3; st.global.u32 [out], r"};
}

Lines operator+(Lines lines, const Lines& more) {
  lines.insert(lines.end(), more.begin(), more.end());
  return lines;
}

TEST(Causes, AreProvedByAFixThatAlsoRemovesTheUninitializedRead) {
  const auto findings = Kernel(exchange()).check();
  ASSERT_EQ(findings.size(), 1);
  EXPECT_EQ(label(findings[0]), "data-race missing-barrier");
  EXPECT_TRUE(findings[0].fix.value().verified);
  EXPECT_EQ(findings[0].fix.value().text, "add __syncthreads() before line 2");
  EXPECT_THAT(findings[0].notes, Not(Contains(HasSubstr("also led"))));
}

TEST(Causes, RacesWithOneFixAreOneFinding) {
  const auto findings = Kernel({"st.shared.u32 [own], id", "st.shared.u32 [own+512], id",
                                "xor.b32 s, own, 128; ld.shared.u32 r, [s]; ld.shared.u32 s, "
                                "[s+512]; add.u32 r, r, s; st.global.u32 [out], r"})
                            .check();
  ASSERT_EQ(findings.size(), 1);
  ASSERT_EQ(findings[0].locations.size(), 3);
  EXPECT_THAT(findings[0].locations[2].text, testing::StartsWith("likewise written"));
}

TEST(Causes, NoUpdateIsLostIfABarrierLiesBetweenTheWriters) {
  EXPECT_THAT(
      Kernel({"st.shared.u32 [own], id; bar.sync 0",
              "ld.shared.u32 r, [tile]; st.global.u32 [out], r",
              "setp.eq.u32 p, id, 40; add.u32 s, r, 1; @p st.shared.u32 [tile], s", "bar.sync 0",
              "setp.eq.u32 p, id, 0; add.u32 s, r, 2; @p st.shared.u32 [tile], s"})
          .labels(),
      ElementsAre(testing::MatchesRegex("data-race missing-(barrier|warp-sync)")));
}

TEST(Suppression, ComesBeforeDiagnosisAndKeepsTheCount) {
  const Lines lines = Lines{"st.shared.u32 [own], 0; bar.sync 0; st.shared.u32 [own], id"} +
                      Lines{exchange()[1], exchange()[2]};
  const auto plain = Kernel(lines).check(), suppressed = Kernel(lines).check("kind=data-race");
  ASSERT_EQ(suppressed.size(), 1);
  EXPECT_EQ(label(suppressed[0]), "data-race");
  EXPECT_FALSE(suppressed[0].fix);
  EXPECT_EQ(suppressed[0].count, plain.at(0).count);
  EXPECT_EQ(identity(suppressed[0]), identity(plain.at(0)));
}

TEST(Suppression, ThatNamesACauseIsMatchedAfterDiagnosis) {
  EXPECT_THAT(Kernel(exchange()).labels("cause=missing-barrier"),
              ElementsAre("data-race missing-barrier", "uninitialized-read"));
  EXPECT_THAT(Kernel(exchange()).labels("cause=missing-acquire"),
              ElementsAre("data-race missing-barrier"));
}

TEST(Suppression, OfOnePairLeavesAnotherWithTheSameFix) {
  const Lines lines{"st.shared.u32 [own], 0; st.shared.u32 [own+512], 0; bar.sync 0",
                    "st.shared.u32 [own], id", "st.shared.u32 [own+512], id",
                    "xor.b32 s, own, 128; ld.shared.u32 r, [s]; ld.shared.u32 s, [s+512]; "
                    "add.u32 r, r, s; st.global.u32 [out], r"};
  EXPECT_THAT(Kernel(lines).labels("file=k.cu line=2"),
              UnorderedElementsAre("data-race", "data-race missing-barrier"));
  EXPECT_EQ(Kernel(lines).check("cause=missing-barrier file=k.cu line=2").size(), 2);
}

TEST(LeavingOut, ASuppressedRaceHidesNoError) {
  EXPECT_THAT(Kernel(exchange()).labels("kind=data-race"),
              ElementsAre("data-race", "uninitialized-read"));
}

TEST(LeavingOut, AWarningHidesNoError) {
  EXPECT_THAT(Kernel({"xor.b32 s, own, 4; ld.volatile.shared.u32 r, [s]",
                      "st.volatile.shared.u32 [own], id", exchange()[2]})
                  .labels(),
              ElementsAre("volatile-race missing-warp-sync", "uninitialized-read"));
}

TEST(LeavingOut, AWarningThatLeadsToAnErrorBecomesOne) {
  // The upper lanes take so long that the lower ones go on, and read their old index.
  const auto findings =
      Kernel(
          {"st.volatile.shared.u32 [own], 1024; bar.warp.sync -1; setp.lt.u32 p, id, 16",
           "mov.u32 r, 0; @p bra done; slow: add.u32 r, r, 1; setp.lt.u32 p, r, 9000; @p bra slow",
           "done: st.volatile.shared.u32 [own], 0",
           "xor.b32 s, own, 64; ld.volatile.shared.u32 r, [s]",
           "mad.wide.u32 w, r, 1, out; st.global.u32 [w], id"},
          32)
          .check();
  ASSERT_EQ(findings.size(), 1);
  EXPECT_EQ(label(findings[0]), "volatile-race missing-warp-sync");
  EXPECT_EQ(findings[0].severity, report::Severity::kError);
  EXPECT_THAT(findings[0].notes, Contains(HasSubstr("the fix removes: out-of-bounds")));
}

TEST(LeavingOut, ARaceHidesNoReadOfOtherBytesOfItsArray) {
  const Lines tail{"ld.shared.u32 r, [own+512]; mul.lo.u32 r, r, 3; st.global.u32 [data], r"};
  const auto findings = Kernel(exchange() + tail).check();
  ASSERT_EQ(findings.size(), 2);
  EXPECT_EQ(label(findings[1]), "uninitialized-read");
  EXPECT_EQ(findings[1].locations[0].line, 4);
}

TEST(LeavingOut, ARaceWithNoFixHidesOnlyTheBytesThatItWrites) {
  // The first block reads what the second writes, as many words on as it has threads.
  const auto labels_reading_at = [](const std::string& offset) {
    return Kernel({"setp.lt.u32 p, id, 32", "@!p st.global.u32 [data], id",
                   "@p ld.global.u32 r, [data+" + offset + "]",
                   "mul.lo.u32 r, r, 3; @p st.global.u32 [out], r"},
                  32, 2)
        .labels();
  };
  EXPECT_THAT(labels_reading_at("128"), ElementsAre("data-race no-sync"));
  EXPECT_THAT(labels_reading_at("64"), ElementsAre("data-race no-sync", "uninitialized-read"));
}

TEST(LeavingOut, ALostUpdateDoesNotExplainASumThatWasNeverCleared) {
  EXPECT_THAT(Kernel({"ld.shared.u32 r, [tile]; add.u32 r, r, id; st.shared.u32 [tile], r",
                      "st.global.u32 [out], r"})
                  .labels(),
              ElementsAre("data-race no-sync", "uninitialized-read"));
}

TEST(LeavingOut, ATrapGoesOnlyIfTheFixRemovesIt) {
  const Lines start{"st.shared.u32 [own], 0; bar.sync 0; st.shared.u32 [own], 1", exchange()[1]};
  EXPECT_THAT(Kernel(start + Lines{"bar.sync 0; @first trap"}).labels(),
              ElementsAre("data-race missing-barrier", "api-error"));
  const auto findings = Kernel(start + Lines{"bar.sync 0; setp.eq.u32 p, r, 0; @p trap"}).check();
  ASSERT_EQ(findings.size(), 1);
  EXPECT_THAT(findings[0].notes, Contains(HasSubstr("the fix removes: trap, on line 3.")));
}

TEST(LeavingOut, AnUndefinedAddressStandsForItsBadLoadUnlessSuppressed) {
  const Lines lines{"ld.global.u64 w, [data]", "ld.global.u32 r, [w]; st.global.u32 [out], r"};
  EXPECT_THAT(Kernel(lines, 1).labels(), ElementsAre("uninitialized-read"));
  EXPECT_THAT(Kernel(lines, 1).labels("kind=uninitialized-read"),
              UnorderedElementsAre("uninitialized-read", "out-of-bounds"));
}

TEST(LeavingOut, AWrongMaskHidesNoUnrelatedHang) {
  EXPECT_THAT(Kernel({"st.shared.u32 [own], 0; bar.sync 0", "bar.warp.sync 1",
                      "again: ld.volatile.shared.u32 r, [own]; setp.eq.u32 p, r, 0; @p bra again"},
                     2)
                  .labels(),
              ElementsAre("warp-mask", "hang no-progress"));
}

TEST(LeavingOut, ALoadThatIsUsedInOneBlockMayStillBeIdleInTheNext) {
  const auto findings =
      Kernel({"st.shared.u32 [tile], 7; bar.sync 0",
              "setp.eq.u32 p, id, 40; @p st.shared.u32 [tile], id",
              "setp.eq.u32 p, id, 104; @p st.shared.u32 [tile], id", "ld.shared.u32 r, [tile]",
              "setp.lt.u32 p, id, 64; @p st.global.u32 [out], r"},
             64, 2)
          .check();
  ASSERT_EQ(findings.size(), 1);
  EXPECT_EQ(findings[0].locations.size(), 2);
}

TEST(Languages, DifferInTheirWordsAndInWhatTheyCanAdd) {
  const Lines lines{exchange()[0], "xor.b32 s, own, 4; ld.shared.u32 r, [s]", exchange()[2]};
  const report::Finding cuda = Kernel(lines, 32).check().at(0);
  EXPECT_EQ(cuda.fix.value().text, "add __syncwarp() before line 2");
  EXPECT_THAT(cuda.locations[0].text, HasSubstr("by block 0, thread"));

  Kernel kernel(lines, 32);
  kernel.launch.language = report::Language::kOpenCl;
  const report::Finding opencl = kernel.check().at(0);
  EXPECT_EQ(opencl.fix.value().text, "add barrier(CLK_LOCAL_MEM_FENCE) before line 2");
  EXPECT_THAT(opencl.locations[0].text, HasSubstr("by work-group 0, work-item"));
}

}  // namespace
}  // namespace gridlock::test
