// Every way to memory goes through the port, and so is seen by every check.
#include <gmock/gmock.h>

#include "run/small_launch.h"

namespace gridlock::run {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::SizeIs;
using Fault = machine::Fault::Kind;

// Thread 0 prints the string at %a.
constexpr const char* kPrint =
    "setp.eq.u32 %p, %t, 0; { .param .b64 format; .param .b64 values; .param .b32 n; "
    "st.param.b64 [format], %a; st.param.b64 [values], 0; @%p call (n), vprintf, (format, values); "
    "}";

TEST(Printf, RacesWithAWriteOfItsString) {
  SmallLaunch launch(std::string("setp.eq.u32 %p, %t, 5; @%p st.global.u8 [%a], 65;") + kPrint);
  const Trial trial = launch.begin(launch.allocate().address).first_pass(1);
  EXPECT_THAT(trial.races, SizeIs(1));
  EXPECT_EQ(launch.runner.commit(trial).output, "A");
}

TEST(Printf, UsesTheUndefinedBytesOfItsString) {
  SmallLaunch launch(kPrint);
  EXPECT_THAT(faults_of(launch.begin(launch.allocate(false).address).first_pass(1)),
              ElementsAre(Fault::kUndefinedRead));
}

TEST(Printf, StopsAtTheEndOfAStringThatHasNoZero) {
  SmallLaunch launch(kPrint);
  const memory::Allocation& text = launch.allocate();
  std::memset(text.data, 'x', text.size);
  const Trial trial = launch.begin(text.address + text.size - 3).first_pass(1);
  EXPECT_THAT(faults_of(trial), ElementsAre(Fault::kOutOfBounds));
  EXPECT_EQ(launch.runner.commit(trial).output, "xxx");
}

// Thread 0 copies the first 5 of 8 bytes, and stores one more than the word at `offset` of the
// copy.
std::string partial_copy(int offset) {
  return fmt::format(
      "setp.ne.u32 %p, %t, 0; @%p ret; cp.async.ca.shared.global [tile], [%a], 8, 5; "
      "cp.async.wait_all; "
      "ld.shared.u32 %r0, [tile+{}]; add.u32 %r0, %r0, 1; st.global.u32 [%b], %r0;",
      offset);
}

TEST(PartialCopies, CarryDefinednessByteByByte) {
  for (const int offset : {0, 4}) {
    SmallLaunch launch(partial_copy(offset));
    memory::Allocation& source = launch.allocate(false);
    source.defined.define(0, 4);
    const Trial trial = launch.begin(source.address, launch.allocate().address).first_pass(1);
    EXPECT_THAT(faults_of(trial), SizeIs(offset == 0 ? 0 : 1));
  }
}

TEST(PartialCopies, FillTheRestWithDefinedZerosWithOrWithoutAnL1) {
  for (const Strategy strategy : {Strategy::kIsolated, Strategy::kFullGpu}) {
    SmallLaunch launch(partial_copy(4));
    memory::Allocation &source = launch.allocate(false), &result = launch.allocate();
    source.defined.define(0, 5);
    word_of(source, 1) = 0x11223344;
    EXPECT_THAT(faults_of(launch.begin(source.address, result.address).attempt(strategy, 1)),
                IsEmpty());
    EXPECT_EQ(word_of(result, 0), 0x45U);
  }
}

TEST(Halting, LeavesMemoryAsItWasAtTheFault) {
  SmallLaunch launch(
      "st.global.u32 [%mine], 1; ld.global.u32 %r0, [%b]; st.global.u32 [%mine], 2;");
  const memory::Allocation& words = launch.allocate();
  const Trial trial = launch.begin(words.address, 0).first_pass(1);
  EXPECT_EQ(trial.outcome.ending, machine::Ending::kIllegalAddress);
  EXPECT_EQ(trial.outcome.faults.all().at(0).count, 1U);
  EXPECT_EQ(word_of(words, 31), 1U);
}

}  // namespace
}  // namespace gridlock::run
