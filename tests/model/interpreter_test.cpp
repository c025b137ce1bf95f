// Random programs that compute, branch and use local memory. Their results must be the same in a
// timed run, which goes operation by operation, as with parked lanes and compiled rows.
#include <gtest/gtest.h>

#include "model/dice.h"
#include "model/loaded.h"

namespace gridlock::model {
namespace {

// In a pattern, w is a word, d a double word, h a half, p a predicate and n a word or a literal.
// clang-format off
const std::vector<std::string_view> kPatterns{
    "mov.u32 $w, $n;", "mov.u32 $w, $w;", "mov.b64 $d, $d;", "mov.b64 $d, {$w, $w};", "mov.b64 {$w, %r6}, $d;",
    "add.u32 $w, $w, $n;", "sub.u32 $w, $n, $w;", "mad.lo.u32 $w, $w, $n, $w;", "mul.hi.s32 $w, $w, $n;",
    "mul.hi.u32 $w, $w, $n;", "mul.wide.s32 $d, $w, 8;", "mad.wide.u32 $d, $w, $n, $d;", "add.u64 $d, $d, $d;",
    "sub.u64 $d, $d, $d;", "mad.lo.u64 $d, $d, $d, $d;", "min.u32 $w, $w, $n;", "max.s32 $w, $w, $n;",
    "and.b32 $w, $w, $n;", "or.b32 $w, $n, $w;", "xor.b32 $w, $w, $n;", "xor.b64 $d, $d, $d;",
    "shl.b32 $w, $n, $n;", "shr.s32 $w, $w, $n;", "shr.u32 $w, $w, $n;", "shl.b64 $d, $d, $n;",
    "shr.u64 $d, $d, $n;", "shr.s64 $d, $d, $n;", "shf.l.wrap.b32 $w, $w, $w, $n;", "bfe.u32 $w, $w, $n, $n;",
    "bfi.b32 $w, $w, $w, $n, $n;", "popc.b32 $w, $w;", "cvt.s64.s32 $d, $w;", "cvt.u32.u64 $w, $d;",
    "setp.lt.u32 $p, $w, $n;", "setp.ge.s64 $p, $d, $d;", "setp.leu.f32 $p, $w, $w;", "and.pred $p, $p, !$p;",
    "selp.b32 $w, $n, $w, $p;", "selp.b64 $d, $d, $d, $p;", "@$p add.u32 $w, $w, 1;",
    "add.f32 $w, $w, $w;", "mul.ftz.f32 $w, $w, $w;", "fma.rn.f32 $w, $w, $w, $w;", "div.rn.f32 $w, $w, $w;",
    "neg.f32 $w, $w;", "min.f32 $w, $w, $w;", "rsqrt.approx.f32 $w, $w;", "cvt.rn.f32.s32 $w, $w;",
    "cvt.rn.bf16.f32 $h, $w;", "cvt.rn.f16.f32 $h, $w;", "cvt.f32.f16 $w, $h;", "cvt.f32.bf16 $w, $h;",
    "mul.bf16 $h, $h, $h;", "add.f16x2 $w, $w, $w;", "mov.b32 $w, {$h, $h};",
    "add.u16 $h, $h, $h;", "sub.s16 $h, $h, $h;", "neg.s16 $h, $h;", "mul.lo.u16 $h, $h, $h;", "mad.lo.s16 $h, $h, $h, $h;",
    "not.b16 $h, $h;", "shl.b16 $h, $h, $n;", "shr.u16 $h, $h, $n;", "shr.s16 $h, $h, $n;", "setp.lt.s16 $p, $h, $h;",
    "setp.ge.u16 $p, $h, $h;", "setp.ne.s16 $p, $h, $h;", "cvt.s32.s16 $w, $h;", "cvt.s32.s8 $w, $w;", "cvt.u16.u8 $h, $h;",
    "cvt.rn.f32.u16 $w, $h;", "cvt.rn.f32.s16 $w, $h;", "cvt.u16.u32 $h, $w;",
    "mad.lo.u32 $w, $w, 0x9E3779B1, %id;", "activemask.b32 $w;",
};
// Of the array `own`, by $s. The address that they compute is in %a0.
const std::vector<std::string_view> kLocalPatterns{
    "ld$s.u32 $w, [%a0];", "st$s.u32 [%a0+4], $w;", "ld$s.u64 $d, [%a0+8];", "st$s.u64 [%a0], $d;",
    "st$s.v4.u32 [%a0], {$w, $w, $w, $w};", "ld$s.v2.u64 {%d0, %d1}, [%a0];", "st$s.u16 [%a0+2], $h;",
};
// clang-format on

class Writer {
 public:
  // `space` is ".local", or empty for generic addresses, which have no fast path.
  Writer(u32 seed, std::string space)
      : dice_(seed), space_(std::move(space)), words_(seed % 2 == 0 ? 6 : 48) {}

  Program write() {
    add(".reg .b32 %w<48>, %round<4>; .reg .b64 %d<4>, %own; .reg .b16 %h<4>; .local .align 16 .b8 "
        "own[256];");
    add(space_.empty() ? "cvta.local.u64 %own, own;" : "mov.u64 %own, own;");
    for (u32 i = 0; i < 256; i += 4) add(fmt::format("st$s.u32 [%own+{}], %id;", i));
    for (u32 i = 0; i < words_; ++i)
      add(fmt::format("mad.lo.u32 %w{}, %id, {}, $l;", i, dice_.below(~0U)));
    for (u32 i = 0; i < 4; ++i) {
      add(fmt::format("mov.b64 %d{0}, {{$w, $w}}; cvt.u16.u32 %h{0}, $w; setp.lt.s32 %p{0}, $w, 0;",
                      i));
    }
    add_block(0);
    for (u32 i = 0; i < words_; ++i) add(fmt::format("mad.lo.u32 %sum, %sum, 31, %w{};", i));
    for (u32 i = 0; i < 4; ++i) {
      add(
          fmt::format("mov.b64 {{%r0, %r1}}, %d{0}; mad.lo.u32 %sum, %sum, 31, %r0; mad.lo.u32 "
                      "%sum, %sum, 31, %r1;"
                      "cvt.u32.u16 %r0, %h{0}; mad.lo.u32 %sum, %sum, 31, %r0;",
                      i));
    }
    add("st.global.u32 [%result], %sum;");
    return program_;
  }

 private:
  std::string operand(char kind) {
    constexpr std::array<u32, 10> kLiterals{0, 1, 5, 31, 32, 35, 64, 0x7fffffff, 0x80000000, ~0U};
    if (kind == 's') return space_;
    if (kind == 'n') kind = dice_.below(2) == 0 ? 'w' : 'l';
    if (kind == 'l') return std::to_string(dice_.pick(kLiterals));
    return fmt::format("%{}{}", kind, dice_.below(kind == 'w' ? words_ : 4));
  }

  void add(std::string_view pattern) {
    std::string& line = program_.lines.emplace_back();
    for (std::size_t at = 0; at < pattern.size(); ++at)
      line += pattern[at] == '$' ? operand(pattern[++at]) : std::string(1, pattern[at]);
  }

  void add_block(u32 depth) {
    for (u32 left = 1 + dice_.below(depth == 0 ? 160 : 20); left > 0; --left) {
      const u32 choice = dice_.below(words_ > 6 ? 160 : 30);
      if (choice < 3 && depth < 3) {
        add_control(choice, depth);
      } else if (choice < 6) {
        add("and.b32 %r0, $n, 240; cvt.u64.u32 %a0, %r0; add.u64 %a0, %a0, %own;");
        add(dice_.pick(kLocalPatterns));
      } else {
        add(dice_.pick(kPatterns));
      }
    }
  }

  // An if, an if with an else, or a loop that lanes leave at its end and in its middle.
  void add_control(u32 kind, u32 depth) {
    const u32 label = labels_++;
    if (kind == 2) add(fmt::format("and.b32 %round{}, $w, 3; AGAIN{}:", depth, label));
    add(fmt::format("and.b32 %r0, $w, 20; setp.eq.u32 %first, %r0, 4; @%first bra OTHER{};",
                    label));
    add_block(depth + 1);
    if (kind == 1) add(fmt::format("bra END{};", label));
    if (kind == 2) {
      add(
          fmt::format("setp.ne.u32 %first, %round{0}, 0; sub.u32 %round{0}, %round{0}, 1; @%first "
                      "bra AGAIN{1};",
                      depth, label));
    }
    add(fmt::format("OTHER{}:", label));
    if (kind == 1) add_block(depth + 1);
    add(fmt::format("END{}:", label));
  }

  Dice dice_;
  std::string space_;
  u32 words_;  // many outnumber the CPU's registers
  u32 labels_ = 0;
  Program program_{.threads = 48};
};

std::string results_of(const Program& program, run::Strategy strategy, VectorLevel level) {
  Loaded loaded(program);
  const isa::Program& code = *loaded.request.launches[0].kernel->program;
  const isa::Stride* const interpreted = code.compiled_rows.strides();
  code.compiled_rows.compile(code, machine::formulas, level);
  EXPECT_EQ(code.compiled_rows.strides() != interpreted, level >= VectorLevel::kAvx2);
  run::Runner runner(loaded.memory, {});
  runner.begin(loaded.request);
  EXPECT_TRUE(runner.attempt(strategy, 1).clean());
  return loaded.contents();
}

TEST(Interpreter, GivesTheSameResultsOnEveryFastPath) {
  for (u32 seed = 1; seed <= 200; ++seed) {
    const std::string plain =
        results_of(Writer(seed, "").write(), run::Strategy::kTimed, VectorLevel::kBaseline);
    const Program program = Writer(seed, ".local").write();
    for (const VectorLevel level :
         {VectorLevel::kBaseline, VectorLevel::kAvx2, VectorLevel::kAvx512}) {
      if (level > best_vector_level()) break;
      ASSERT_TRUE(results_of(program, run::Strategy::kIsolated, level) == plain)
          << "seed " << seed << ", level " << static_cast<int>(level) << "\n"
          << program.text();
    }
  }
}

// Budgets are in work. Each thread of the host looks for cycles at times of its own, and parks no
// lanes meanwhile.
TEST(Interpreter, CountsTheSameWorkOnAnyNumberOfThreads) {
  const Program program{
      .lines = {"mov.u32 %r0, 0; setp.lt.u32 %p1, %lane, 9; L: @%p1 bra ELSE; add.u32 %sum, %sum, "
                "1; bra END;",
                "ELSE: mul.lo.u32 %sum, %sum, 3; END: add.u32 %r0, %r0, 1;",
                "setp.lt.u32 %p0, %r0, 100000; @%p0 bra L; st.global.u32 [%result], %sum;"},
      .threads = 32};
  const auto work_on = [&](unsigned jobs) {
    Loaded loaded(program);
    run::Runner runner(loaded.memory, {.jobs = jobs});
    runner.begin(loaded.request);
    return runner.first_pass(1).outcome.work;
  };
  EXPECT_EQ(work_on(1), work_on(3));
}

TEST(Interpreter, CompilesOnlyWhatRunsForLong) {
  for (const u32 rounds : {1, 20000}) {
    Loaded loaded(
        {{fmt::format("L: mad.lo.u32 %sum, %sum, 3, %id; add.u32 %lane, %lane, 32;"
                      "setp.lt.u32 %p0, %lane, {}; @%p0 bra L; st.global.u32 [%result], %sum;",
                      32 * rounds)}});
    const isa::CompiledRows& rows = loaded.request.launches[0].kernel->program->compiled_rows;
    const isa::Stride* const interpreted = rows.strides();
    run::Runner runner(loaded.memory, {.jobs = 2});
    runner.begin(loaded.request);
    EXPECT_TRUE(runner.first_pass(1).clean());
    EXPECT_EQ(rows.strides() != interpreted,
              rounds > 1 && best_vector_level() >= VectorLevel::kAvx2);
    u32 expected = 0, last = 0;
    for (u32 round = 0; round < rounds; ++round) expected = 3 * expected + 383;
    std::memcpy(&last, &loaded.contents()[2 * Program::kBufferBytes + 4 * 383], sizeof last);
    EXPECT_EQ(last, expected);
  }
}

}  // namespace
}  // namespace gridlock::model
