// Random unrolled loads from a tile of shared memory. Compiled into rows, they must give the
// results and the findings that they give one by one.
#include <gtest/gtest.h>

#include "model/dice.h"
#include "model/loaded.h"

namespace gridlock::model {
namespace {

enum class Flaw : u8 { kNone, kOverrun, kUnderrun, kUnwritten, kMisaligned, kRace };

// Each gives %r0 an index of a lane's element. The last four are too scattered for some vectors.
// clang-format off
const std::vector<std::string_view> kIndexes{
    "mov.u32 %r0, 3;", "mov.u32 %r0, %warp;", "mov.u32 %r0, %lane;", "and.b32 %r0, %lane, 15;",
    "shr.u32 %r0, %lane, 4; mul.lo.u32 %r0, %r0, 17;", "shr.u32 %r0, %lane, 3;", "and.b32 %r0, %lane, 1;",
    "shr.u32 %r0, %lane, 3; mul.lo.u32 %r0, %r0, 9;", "shl.b32 %r0, %lane, 1;", "xor.b32 %r0, %lane, 1;",
    "setp.eq.u32 %p0, %lane, 31; selp.u32 %r0, 16, 0, %p0;",
};
// clang-format on

class TileReader {
 public:
  TileReader(u32 seed, Flaw flaw) : dice_(seed), flaw_(flaw) {}

  Program write() {
    add(".reg .b32 %at<6>, %w<4>, %round; .reg .b64 %d<2>; mov.u32 %round, 0;");
    // With a hole, the tile is never complete.
    fill_tile(flaw_ == Flaw::kUnwritten || dice_.below(2) == 0);
    add("AGAIN: bar.sync 0;");
    const u32 cursors = 1 + dice_.below(dice_.below(4) == 0 ? 6 : 2);
    for (u32 cursor = 0; cursor < cursors; ++cursor) {
      sizes_.push_back(4 << dice_.below(2) * dice_.below(3));
      add(dice_.pick(kIndexes));
      add(fmt::format("mad.lo.u32 %at{0}, %r0, {1}, %tile; add.u32 %at{0}, %at{0}, {2};", cursor,
                      sizes_.back(), kMiddle));
    }
    const u32 loads = 4 + dice_.below(30), faulty = dice_.below(loads);
    for (u32 load = 0; load < loads; ++load) {
      const u32 cursor = dice_.below(cursors);
      const s32 size = static_cast<s32>(sizes_[cursor]);
      add_load(cursor, load == faulty ? faulty_offset(size)
                                      : size * (static_cast<s32>(dice_.below(60)) - 30));
      if (dice_.below(40) == 0) add(fmt::format("xor.b32 %at{0}, %at{0}, 16;", cursor));
    }
    if (flaw_ == Flaw::kRace)
      add(fmt::format("setp.eq.u32 %p0, %id, {}; @%p0 st.shared.u32 [%at0], %sum;",
                      3 * program_.threads));
    add("add.u32 %round, %round, 1; setp.lt.u32 %p0, %round, 3; @%p0 bra AGAIN;");
    add("st.global.u32 [%result], %sum;");
    return program_;
  }

 private:
  static constexpr s32 kTileBytes = 4096, kMiddle = 1024, kHole = 3584;

  void add(std::string_view line) { program_.lines.emplace_back(line); }

  void fill_tile(bool leaves_hole) {
    add("mov.u32 %r1, %thread; FILL: mad.lo.u32 %r2, %r1, 4, %tile; mad.lo.u32 %r3, %r1, "
        "0x9E3779B1, %block;");
    add(fmt::format("setp.ne.u32 %p0, %r1, {}; @%p0 st.shared.u32 [%r2], %r3;",
                    leaves_hole ? kHole / 4 : kTileBytes));
    add(fmt::format("add.u32 %r1, %r1, {}; setp.lt.u32 %p0, %r1, {}; @%p0 bra FILL;",
                    program_.threads, kTileBytes / 4));
  }

  // Mostly, only some lanes make the fault.
  s32 faulty_offset(s32 size) {
    const s32 near = size * static_cast<s32>(dice_.below(4));
    return flaw_ == Flaw::kOverrun      ? kTileBytes - kMiddle - near
           : flaw_ == Flaw::kUnderrun   ? -kMiddle - size - near
           : flaw_ == Flaw::kUnwritten  ? kHole - kMiddle - near
           : flaw_ == Flaw::kMisaligned ? size / 2
                                        : 0;
  }

  void add_load(u32 cursor, s32 offset) {
    const std::string address = fmt::format("[%at{}+{}];", cursor, offset);
    const u32 words = sizes_[cursor] / 4;
    if (words == 1) {
      add("ld.shared.u32 %w0, " + address);
    } else if (dice_.below(2) == 0) {
      add((words == 2 ? "ld.shared.v2.u32 {%w0, %w1}, "
                      : "ld.shared.v4.u32 {%w0, %w1, %w2, %w3}, ") +
          address);
    } else {
      add((words == 2 ? "ld.shared.u64 %d0, " : "ld.shared.v2.u64 {%d0, %d1}, ") + address);
      add(words == 2 ? "mov.b64 {%w0, %w1}, %d0;"
                     : "mov.b64 {%w0, %w1}, %d0; mov.b64 {%w2, %w3}, %d1;");
    }
    for (u32 word = 0; word < words; ++word)
      add(fmt::format("mad.lo.u32 %sum, %sum, 31, %w{};", word));
  }

  Dice dice_;
  Flaw flaw_;
  std::vector<u32> sizes_;  // of each address register's loads
  Program program_{.threads = dice_.below(4) == 0 ? 80U : 96U};
};

struct RowResult {
  std::string findings;
  std::string memory;
  bool has_loading_row = false;
};

RowResult result_of_rows(const Program& program, VectorLevel level) {
  Loaded loaded(program);
  const isa::Program& code = *loaded.request.launches[0].kernel->program;
  code.compiled_rows.compile(code, machine::formulas, level);
  run::Runner runner(loaded.memory, {});
  runner.begin(loaded.request);
  const run::Trial trial = runner.attempt(run::Strategy::kIsolated, 1);
  RowResult outcome{.findings = {}, .memory = loaded.contents()};
  for (const machine::Fault& fault : trial.outcome.faults.all()) {
    outcome.findings += fmt::format("fault {} at {}, {} times\n", static_cast<int>(fault.kind),
                                    fault.at.site, fault.count);
  }
  for (const check::Race& race : trial.races)
    outcome.findings += fmt::format("race of {} and {}\n", race.first.site, race.second.site);
  for (const machine::UndefinedCopy& copy : trial.outcome.undefined_copies)
    outcome.findings += fmt::format("undefined copy at {}\n", copy.fault.at.site);
  const std::span strides(code.compiled_rows.strides(), code.ops.size());
  outcome.has_loading_row = std::ranges::any_of(strides, &isa::Stride::loading_row);
  return outcome;
}

class LoadingRows : public testing::TestWithParam<Flaw> {};

TEST_P(LoadingRows, GiveWhatTheirLoadsGive) {
  constexpr u32 kPrograms = 150;
  if (best_vector_level() < VectorLevel::kAvx2) GTEST_SKIP() << "this CPU compiles no rows";
  u32 with_findings = 0, with_rows = 0;
  for (u32 seed = 1; seed <= kPrograms; ++seed) {
    const Program program = TileReader(seed, GetParam()).write();
    const RowResult plain = result_of_rows(program, VectorLevel::kBaseline);
    with_findings += plain.findings.empty() ? 0 : 1;
    for (const VectorLevel level : {VectorLevel::kAvx2, VectorLevel::kAvx512}) {
      if (level > best_vector_level()) break;
      const RowResult compiled = result_of_rows(program, level);
      ASSERT_EQ(compiled.findings, plain.findings) << program.text();
      ASSERT_TRUE(compiled.memory == plain.memory) << program.text();
      with_rows += level == VectorLevel::kAvx2 && compiled.has_loading_row ? 1 : 0;
    }
  }
  EXPECT_GT(with_rows, kPrograms / 2);
  if (GetParam() == Flaw::kNone) {
    EXPECT_EQ(with_findings, 0U);
  } else {
    EXPECT_GT(with_findings, kPrograms / 3);
  }
}

INSTANTIATE_TEST_SUITE_P(Faults, LoadingRows,
                         testing::Values(Flaw::kNone, Flaw::kOverrun, Flaw::kUnderrun,
                                         Flaw::kUnwritten, Flaw::kMisaligned, Flaw::kRace));

}  // namespace
}  // namespace gridlock::model
