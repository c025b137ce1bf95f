// The decoder's passes, each on a few lines of PTX.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include "base/files.h"
#include "isa/analysis/early_returns.h"
#include "isa/decode/compile.h"
#include "machine/instructions/instruction_set.h"

namespace gridlock::isa {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using Change = Amendments::Change;
using enum Opcode;

// A kernel whose statements may use %a (its pointer), %t (the thread), %r0 to %r7, %w0 to %w3, and
// %p.
class Decoded {
 public:
  explicit Decoded(std::string_view statements, std::string_view after = "")
      : module_({std::make_shared<ptx::Module>(
                    fmt::format(".version 8.7 .target sm_90 .address_size 64 .entry k(.param .u64 "
                                "a) {{ .reg .b32 %t, %r<8>; "
                                ".reg .b64 %a, %w<4>; .reg .pred %p;\n{}ld.param.u64 %a, [a]; "
                                "mov.u32 %t, %tid.x;\n{}\n}}\n{}",
                                after.empty() ? "" : ".loc 1 1 0\n", statements, after))},
                machine::instruction_set(), {}) {}

  const Kernel& kernel() { return *module_.kernel("k"); }
  const Program& program() { return *kernel().program; }
  const Site& first(Site::Kind kind) {
    return *std::ranges::find(program().sites, kind, &Site::kind);
  }
  const SiteFacts& facts_of_first(Site::Kind kind) { return *first(kind).facts; }

 private:
  Module module_;
};

std::vector<Opcode> opcodes(const Program& program) {
  std::vector<Opcode> all;
  for (const Op& op : program.ops) all.push_back(op.opcode);
  return all;
}

TEST(Opcodes, GoToTheirNamesAndBack) {
  EXPECT_EQ(name_of(kMad24), "mad24");
  EXPECT_EQ(opcode_named("xor"), kXor);
  EXPECT_EQ(opcode_named("mbarrier"), kMbarrier);
  EXPECT_EQ(opcode_named("xorr"), std::nullopt);
}

TEST(Lowering, GivesEachOperationItsOpcodeAndTypes) {
  Decoded decoded("ld.global.s16 %r0, [%a]; cvt.rn.f64.s32 %w0, %r0; st.global.f64 [%a+8], %w0;");
  const Program& program = decoded.program();
  ASSERT_THAT(opcodes(program), ElementsAre(kLd, kCvt, kSt, kRet));
  EXPECT_EQ(program.type_of(program.ops[0], 0), ptx::Type::kS16);
  EXPECT_EQ(program.type_of(program.ops[2], 1), ptx::Type::kF64);
  EXPECT_EQ(program.planes_of(program.ops[2], 1), 2U);
}

TEST(Lowering, RefusesAModifierThatNobodyTook) {
  EXPECT_THAT(Decoded("add.banana.u32 %r0, %t, 1;").program().refusals,
              ElementsAre(HasSubstr("add.banana.u32")));
}

TEST(Lowering, NotesThatAKernelLetsTheNextStartEarly) {
  EXPECT_TRUE(Decoded("griddepcontrol.launch_dependents;").program().launches_dependents);
  EXPECT_FALSE(Decoded("griddepcontrol.wait;").program().launches_dependents);
}

TEST(Hoisting, TakesOutWhatIsTheSameForALaunchABlockOrAWarp) {
  Decoded decoded(
      "add.u64 %w0, %a, 64; mul.lo.u32 %r0, %ctaid.x, 3; shl.b32 %r1, %t, 2; "
      "xor.b32 %r2, %r0, %r1; st.global.u32 [%w0], %r2;");
  const Program& program = decoded.program();
  EXPECT_THAT(opcodes(program), ElementsAre(kXor, kSt, kRet));
  EXPECT_EQ(program.per_launch.steps.size(), 1U);
  EXPECT_EQ(program.per_block.steps.size(), 1U);
  EXPECT_EQ(program.per_warp.steps.size(), 1U);
}

TEST(Fusion, JoinsAProductAndTheSumThatAloneUsesIt) {
  const std::string product = "ld.global.u32 %r0, [%a]; mul.lo.u32 %r1, %r0, 3; ";
  EXPECT_THAT(
      opcodes(Decoded(product + "add.u32 %r2, %r1, %r0; st.global.u32 [%a], %r2;").program()),
      ElementsAre(kLd, kMul, kSt, kRet));
  for (const char* const apart :
       {"add.sat.s32 %r2, %r1, %r0;", "add.u32 %r2, %r1, %r1;", "add.u16x2 %r2, %r1, %r0;"}) {
    EXPECT_THAT(opcodes(Decoded(product + apart + "st.global.u32 [%a], %r2;").program()),
                ElementsAre(kLd, kMul, kAdd, kSt, kRet))
        << apart;
  }
}

TEST(Layout, LeavesOnlyLoopsToBranchBackwards) {
  Decoded decoded(
      "setp.eq.u32 %p, %t, 0; @%p bra LATE; BACK: st.global.u32 [%a], 1; ret; "
      "LATE: st.global.u32 [%a], 2; bra BACK;");
  const Program& program = decoded.program();
  EXPECT_THAT(program.loops, testing::IsEmpty());
  for (u32 pc = 0; pc < program.ops.size(); ++pc) {
    EXPECT_TRUE(program.ops[pc].control != Control::kBranch || target_of(program.ops[pc]) > pc);
  }
}

TEST(Planes, AreReusedOnceTheirRegistersAreDead) {
  std::string chain = "ld.global.u32 %r0, [%a];";
  for (int i = 1; i < 8; ++i) chain += fmt::format("xor.b32 %r{}, %r{}, 5;", i, i - 1);
  EXPECT_EQ(Decoded(chain + "st.global.u32 [%a], %r7;").program().routines[0].frame_planes, 2U);
}

TEST(SiteFacts, ALoopThatEndsOnAStrongReadPollsIt) {
  Decoded spin("L: ld.relaxed.gpu.u32 %r0, [%a]; setp.eq.u32 %p, %r0, 0; @%p bra L;");
  EXPECT_TRUE(spin.facts_of_first(Site::Kind::kLoad).polled);
  EXPECT_TRUE(spin.program().loops.at(0).polls);
  Decoded count(
      "mov.u32 %r1, 0; L: ld.relaxed.gpu.u32 %r0, [%a]; add.u32 %r1, %r1, 1; setp.lt.u32 %p, %r1, "
      "9; @%p bra L;");
  EXPECT_FALSE(count.facts_of_first(Site::Kind::kLoad).polled);
  EXPECT_TRUE(count.program().loops.at(0).counted);
}

TEST(SiteFacts, TellWhatBecomesOfALoadedValue) {
  const auto after_load = [](const std::string& rest) {
    return SiteFacts(Decoded("ld.global.u32 %r0, [%a];" + rest).facts_of_first(Site::Kind::kLoad));
  };
  EXPECT_FALSE(after_load("").result_used);
  EXPECT_TRUE(after_load("add.u32 %r1, %r0, 1; st.global.u32 [%a], %r1;").read_modify_write);
  EXPECT_FALSE(after_load("add.u32 %r1, %r0, 1; st.global.u32 [%a+4], %r1;").read_modify_write);
  EXPECT_TRUE(after_load("setp.lt.u32 %p, %r0, %t; @%p st.global.u32 [%a], %t;").check_then_act);
  EXPECT_TRUE(after_load("atom.global.cas.b32 %r1, [%a], %r0, %t;").seeds_cas);
  EXPECT_EQ(
      Decoded("ld.global.v4.u32 {%r0, %r1, %r2, %r3}, [%a]; st.global.v2.u32 [%a+16], {%r0, %r2};")
          .facts_of_first(Site::Kind::kLoad)
          .unused_elements,
      0b1010);
}

TEST(SiteFacts, OnlyAnIntegerAtomicWhoseResultIsUnusedCommutes) {
  const auto commutes = [](const char* statements) {
    return Decoded(statements).first(Site::Kind::kAtomic).commutes();
  };
  EXPECT_TRUE(commutes("atom.global.add.u32 %r0, [%a], 1;"));
  EXPECT_FALSE(commutes("atom.global.add.u32 %r0, [%a], 1; st.global.u32 [%a+4], %r0;"));
  EXPECT_FALSE(commutes("red.global.add.f32 [%a], 1.0;"));
  EXPECT_FALSE(commutes("red.global.inc.u32 [%a], 7;"));
}

TEST(Amendments, ABranchToAnInstructionComesToWhatIsInsertedBeforeIt) {
  Decoded decoded(
      "setp.eq.u32 %p, %t, 0; @%p bra L; ld.global.u32 %r0, [%a]; L: st.global.u32 [%a], %t;");
  const ptx::Instruction* const store = decoded.first(Site::Kind::kStore).instruction;
  const auto amended = compile(decoded.kernel(), {.changes = {{Change::Kind::kBarrierBefore, store},
                                                              {Change::Kind::kFenceAfter, store}}});
  ASSERT_THAT(opcodes(*amended), ElementsAre(kBra, kLd, kBar, kSt, kMembar, kRet));
  EXPECT_EQ(target_of(amended->ops[0]), 2U);
  EXPECT_TRUE(amended->sites[amended->ops[2].site].inserted);
  EXPECT_FALSE(amended->sites[amended->ops[3].site].inserted);
}

TEST(Amendments, MakeAnyStoreAtomic) {
  for (const char* const form : {"st.global", "st.weak.global", "st.global.cg", "st"}) {
    Decoded decoded(fmt::format("{}.u32 [%a], %t;", form));
    const auto amended = compile(
        decoded.kernel(),
        {.changes = {{Change::Kind::kAtomicStore, decoded.first(Site::Kind::kStore).instruction}}});
    EXPECT_THAT(amended->refusals, testing::IsEmpty()) << form;
    EXPECT_EQ(amended->sites[amended->ops[0].site].order, Order::kRelaxed) << form;
  }
}

TEST(Amendments, StrengthenOnlyStrongAccesses) {
  Decoded decoded("st.global.u32 [%a], 1; st.relaxed.cta.u32 [%a+4], 1;");
  const auto amended = compile(decoded.kernel(), {.wider_scopes = true, .writes_release = true});
  EXPECT_EQ(amended->sites[0].order, Order::kWeak);
  EXPECT_EQ(amended->sites[1].order, Order::kRelease);
  EXPECT_EQ(amended->sites[1].scope, Scope::kGpu);
}

TEST(EarlyReturns, AreStatementsAndNotCommentsOrLiterals) {
  EXPECT_EQ(first_return_in("int a = 1'000;\nif (a)return;"), 1U);
  EXPECT_EQ(first_return_in("/* a\nreturn */ f('\"');\n// \"\nreturn;"), 3U);
  for (const char* const text : {"// it returns, or may return", "/* return",
                                 "puts(\"\\\" return\");", "int returned, no_return;"}) {
    EXPECT_EQ(first_return_in(text), std::nullopt) << text;
  }
}

TEST(EarlyReturns, AreNotAssumedWhereTheSourceIsAbsent) {
  const TemporaryFolder folder;
  const std::filesystem::path file = folder.path() / "k.cu";
  const auto may_return = [&] {
    return Decoded(".loc 1 2 1\nbar.sync 0;\n.loc 1 3 1\nret;",
                   fmt::format(".file 1 \"{}\"\n", file.string()))
        .facts_of_first(Site::Kind::kBarrier)
        .function_may_return_early;
  };
  EXPECT_FALSE(may_return());
  write_file(file, "void k() {  // it returns nothing\n  __syncthreads();\n}\n");
  EXPECT_FALSE(may_return());
  write_file(file, "void k() {\n  __syncthreads(); return;\n}\n");
  EXPECT_TRUE(may_return());
}

}  // namespace
}  // namespace gridlock::isa
