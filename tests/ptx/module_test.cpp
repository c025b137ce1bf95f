#include "ptx/module.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "base/files.h"
#include "ptx/limits.h"
#include "ptx/refusal.h"
#include "ptx/whole_module.h"

namespace gridlock::test {
namespace {

using ptx::Operand;
using testing::ElementsAre;
using testing::FieldsAre;
using testing::HasSubstr;

const std::string kHeader = ".version 8.7\n.target sm_90\n.address_size 64\n";

std::string sample_text() { return read_file("tests/ptx/samples/every_directive.ptx"); }

// With registers, variables and labels by their index: r0, v0, L0.
std::string spelling(const Operand& operand) {
  std::string elements;
  for (const Operand& element : operand.elements)
    elements += (elements.empty() ? "" : " ") + spelling(element);
  const std::string offset = operand.value != 0 ? fmt::format("{:+}", operand.value) : "";
  switch (operand.kind) {
    case Operand::Kind::kRegister:
      return fmt::format("{}r{}{}", operand.negated ? "!" : "", operand.index, operand.name);
    case Operand::Kind::kVariable:
      return fmt::format("v{}{}", operand.index, offset);
    case Operand::Kind::kLabel:
      return fmt::format("L{}", operand.index);
    case Operand::Kind::kSpecial:
    case Operand::Kind::kSymbol:
      return operand.name + offset;
    case Operand::Kind::kInteger:
      return fmt::format("{}", operand.value);
    case Operand::Kind::kFloat32:
    case Operand::Kind::kFloat64:
      return fmt::format("{:#x}", static_cast<std::uint64_t>(operand.value));
    case Operand::Kind::kSink:
      return "_";
    case Operand::Kind::kAddress:
      return fmt::format("[{}{}]", elements, offset);
    case Operand::Kind::kVector:
      return fmt::format("{{{}}}", elements);
    case Operand::Kind::kList:
      return fmt::format("({})", elements);
    case Operand::Kind::kPair:
      return fmt::format("<{}>", elements);
  }
  return "";
}

std::vector<std::string> listing(const ptx::Module& module, std::string_view function) {
  std::vector<std::string> lines;
  for (const ptx::Instruction& instruction :
       module.body(*module.find_function(function)).instructions) {
    std::string line =
        (instruction.guard ? "@" + spelling(*instruction.guard) + " " : "") + instruction.opcode;
    for (const std::string& modifier : instruction.modifiers) line += "." + modifier;
    for (const Operand& operand : instruction.operands) line += " " + spelling(operand);
    lines.push_back(line);
  }
  return lines;
}

std::string kernel_with(const std::string& statements) {
  return ".entry k() {\n" + statements + "\n}";
}

std::string refusal_of_module(const std::string& declarations) {
  return refusal_of([&] { read_whole_module(kHeader + declarations); });
}

TEST(Ptx, ResolvesNamesInTheirScopes) {
  EXPECT_THAT(listing(ptx::Module(sample_text()), "kernel"),
              ElementsAre("mov.u32 r0 %tid.x", "@!r1 ld.shared::cta.v2.u32 {r2 r3} [v2-8]",
                          "shfl.sync.up.b32 <r4 _> r3 1 0 -1", "bra L2", "st.param.b32 [v4] r0",
                          "call (v3) twice (v4)", "ld.param.b32 r5 [v3]", "brx.idx r5 (L7 L9)",
                          "vadd.u32.u32.u32 r5b0 !r5h1 table+2 0x3f800000"));
}

TEST(Ptx, CarriesRegisterParametersInVariables) {
  const ptx::Module module(sample_text());
  EXPECT_THAT(listing(module, "twice"),
              ElementsAre("ld.param.b32 r1 [v1]", "add.u32 r0 r1 r1", "st.param.b32 [v0] r0", "ret",
                          "st.param.b32 [v0] r0"));
  EXPECT_EQ(listing(module, "again"), listing(module, "twice"));
  EXPECT_EQ(module.find_function("again")->linkage, ptx::Linkage::kVisible);
}

TEST(Ptx, ReadsAKernelsDeclaration) {
  const ptx::Module module(sample_text());
  const ptx::Function& kernel = *module.find_function("kernel");
  EXPECT_EQ(module.target(), 90);
  EXPECT_TRUE(kernel.is_kernel && kernel.explicit_cluster);
  EXPECT_EQ(kernel.max_threads, (ptx::Extent{128, 2, 1}));
  EXPECT_EQ(kernel.required_cluster, (ptx::Extent{2, 1, 1}));
  EXPECT_EQ(kernel.parameters.at(0).pointee, ptx::Space::kShared);
  EXPECT_EQ(kernel.parameters.at(0).alignment, 8);
  EXPECT_EQ(kernel.parameters.at(1).size, 24);
  EXPECT_FALSE(module.find_function("elsewhere")->is_defined);
  EXPECT_EQ(module.find_function("table"), nullptr);
}

TEST(Ptx, LaysOutInitialisers) {
  const ptx::Module module(sample_text());
  const auto variables = module.variables();
  EXPECT_EQ(variables[0].size, 12);
  EXPECT_THAT(variables[0].initialiser, ElementsAre(1, 0, 2, 0, 0, 0, 0xff, 0xff));
  EXPECT_EQ(variables[1].size, 16);
  EXPECT_THAT(variables[1].relocations,
              ElementsAre(FieldsAre(0, "table", 4, 0, 8), FieldsAre(8, "twice", 0, 0, 8)));
  EXPECT_THAT(variables[2].initialiser, ElementsAre(7, 0, 0x12));
  EXPECT_THAT(variables[2].relocations, ElementsAre(FieldsAre(1, "table", 0, 1, 1)));
  EXPECT_TRUE(variables[3].managed);
  EXPECT_THAT(variables[3].initialiser, ElementsAre(0, 0, 0xc0, 0x3f));
  EXPECT_EQ(variables[4].initialiser.at(15), 0x40);
  EXPECT_EQ(variables[5].size, 0);
}

TEST(Ptx, FollowsInlinedAtToTheCaller) {
  const ptx::Module module(sample_text());
  const ptx::Instruction& load = module.body(*module.find_function("kernel")).instructions.at(1);
  EXPECT_THAT(module.frames(load.location),
              ElementsAre(FieldsAre("/cuda/include/header.h", 30, 7, "g"),
                          FieldsAre("/cuda/include/header.h", 20, 5, "f"),
                          FieldsAre("/home/zoë/app.cu", 10, 3, "")));
  EXPECT_TRUE(module.has_line_information());
  EXPECT_FALSE(ptx::Module(kHeader).has_line_information());
}

TEST(Ptx, EvaluatesConstantsAsC) {
  const ptx::Module module(
      kHeader +
      kernel_with("op 1+2*3, 010, 0b11, 0xFFU, -8>>1, -1<0, -1U<0, 1?2:3, 7 % 4, WARP_SZ, "
                  "(.s64)0x8000000000000000/-1, -0f3F800000, 1e+0/2;"));
  EXPECT_THAT(
      listing(module, "k"),
      ElementsAre("op 7 8 3 255 -4 1 0 2 3 32 -9223372036854775808 0xbf800000 0x3fe0000000000000"));
}

TEST(Ptx, ABadBodyStopsOnlyItsOwnFunction) {
  const ptx::Module module(kHeader +
                           ".entry bad() { ## \"}\" /* } */ }\n.entry good() { no.such.thing; }");
  EXPECT_THAT(listing(module, "good"), ElementsAre("no.such.thing"));
  EXPECT_THAT(refusal_of([&] { listing(module, "bad"); }), HasSubstr("unexpected byte 0x23"));
}

TEST(Ptx, ErrorsGiveLineAndColumn) {
  const std::pair<std::string, std::string> errors[] = {
      {kernel_with("  ret"), "6, column 1: expected an operand, but found '}'"},
      {kernel_with(".reg .b32 %r<2>; neg.s32 %r1, %r2;"), "5, column 31: '%r2' is not declared"},
      {kernel_with("{ inner: } bra inner;"), "5, column 16: 'inner' is not declared"},
      {kernel_with("a: a: ret;"), "5, column 4: 'a' is declared twice"},
      {kernel_with(".reg .b32 r; @r ret;"), "5, column 15: 'r' is not a predicate"},
      {kernel_with("op 1/0;"), "5, column 5: '/' has no value here"},
      {kernel_with("op 0f12;"), "5, column 4: '0f12' is not a number"},
      {".global .u33 x;", "4, column 9: expected a type, but found '.u33'"},
      {".global .u8 x[1] = {1, 2};", "4, column 24: the initialiser has too many values"},
      {".entry k() {}\r\n.entry k() {}", "5, column 8: 'k' is defined twice"},
      {".entry k() {", "4, column 12: this '{' is never closed"},
  };
  for (const auto& [text, reason] : errors)
    EXPECT_EQ(refusal_of_module(text), "cannot read the PTX at line " + reason);
  EXPECT_THAT(refusal_of([] { ptx::Module(".version 8.7 .target sm_50 .address_size 32"); }),
              HasSubstr("only .address_size 64 is supported"));
  EXPECT_EQ(ptx::Module(".version 1.4 .target sm_20").target(), 20U);
}

TEST(Ptx, NamesTheLimitThatIsPassed) {
  const std::string deep = "nesting is over the limit of 200 levels";
  const std::size_t far = 100000;
  EXPECT_EQ(refusal_of_module(kernel_with(std::string(ptx::kMaxNesting, '{') +
                                          std::string(ptx::kMaxNesting, '}'))),
            "");
  EXPECT_THAT(refusal_of_module(kernel_with(std::string(far, '{') + std::string(far, '}'))),
              HasSubstr(deep));
  for (const char opener : {'(', '~'}) {
    EXPECT_THAT(refusal_of_module(kernel_with("op " + std::string(far, opener))), HasSubstr(deep));
  }
  EXPECT_THAT(refusal_of_module(kernel_with("op " + std::string(far, '{') + std::string(far, '}'))),
              HasSubstr(deep));
  EXPECT_THAT(refusal_of_module(".global .b64 x[1<<40][1<<40];"),
              HasSubstr("limit of 64 GiB for a variable"));
  EXPECT_THAT(refusal_of_module(".global .b8 x[2][1<<30] = {{1}, {1}};"),
              HasSubstr("limit of 256 MiB"));
  EXPECT_THAT(refusal_of([] { ptx::Module(std::string(ptx::kMaxTextBytes + 1, ' ')); }),
              HasSubstr("limit of 512 MiB"));

  std::string registers = ".reg .v4 .b32 v<4000000000>; op v0";
  for (std::uint32_t i = 1; i <= ptx::kMaxRegisters / 4; ++i)
    registers += fmt::format(", v{}.x", i);
  EXPECT_THAT(refusal_of_module(kernel_with(registers + ";")),
              HasSubstr("limit of 1048576 registers"));
}

TEST(Ptx, IsReadOrRefusedHoweverItIsDamaged) {
  const std::string whole = sample_text();
  std::mt19937 random(1);
  int refused = 0;
  for (int round = 0; round < 5000; ++round) {
    const std::string text = damaged(whole, random);
    refused += refusal_of([&] { read_whole_module(text); }).empty() ? 0 : 1;
  }
  EXPECT_GT(refused, 2500);
}

}  // namespace
}  // namespace gridlock::test
