#include "toolchain/opencl/compiler.h"

#include <gmock/gmock.h>

#include <map>

#include "base/files.h"
#include "ptx/module.h"
#include "report/frames.h"

namespace gridlock::toolchain::opencl {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::ThrowsMessage;

const Compiler& compiler() {
  static const TemporaryFolder folder;
  static const Compiler compiler(Cache(folder.path(), 1 << 30));
  return compiler;
}

Compiled compile(const std::string& text, std::string_view options = "",
                 const std::vector<Source>& headers = {}) {
  return compiler().compile({text}, headers, parse_compile_options(options));
}

Linked build(const std::string& text, std::string_view options = "") {
  return compiler().link(std::vector{compile(text, options).ir});
}

// The line of each instruction of the kernel `k` whose spelling starts so.
std::vector<unsigned> lines_of(const Linked& linked, std::string_view start) {
  const ptx::Module module(linked.ptx);
  std::vector<unsigned> lines;
  for (const ptx::Instruction& instruction : module.body(*module.find_function("k")).instructions) {
    std::string spelling = instruction.opcode;
    for (const std::string& modifier : instruction.modifiers) spelling += "." + modifier;
    if (spelling.starts_with(start))
      lines.push_back(module.frames(instruction.location).at(0).line);
  }
  return lines;
}

TEST(Options, KeepWhatChangesTheProgram) {
  const Options options = parse_compile_options(
      R"( -D A -DB="x y" -DC=\"s\" -DD='c' -I "/a b/../c" -cl-mad-enable -cl-std=CL2.0 -w )");
  EXPECT_THAT(options.flags, ElementsAre("-DA", "-DB=x y", "-DC=\"s\"", "-DD='c'", "-I/c", "-w"));
  EXPECT_EQ(options.standard, "CL2.0");
  EXPECT_TRUE(parse_link_options("-create-library -enable-link-options").create_library);
}

TEST(Options, NameWhatIsWrong) {
  const std::map<std::string, std::string> reasons = {{"-o file", "'-o'"},
                                                      {"-cl-std=CL9", "'-cl-std=CL9'"},
                                                      {"-D", "-D needs a value"},
                                                      {"-DA=\"b", "not closed"}};
  for (const auto& [text, reason] : reasons) {
    EXPECT_THAT([text = text] { parse_compile_options(text); },
                ThrowsMessage<BadOption>(HasSubstr(reason)));
  }
  EXPECT_THROW(parse_link_options("-DA"), BadOption);
}

TEST(Compiler, DescribesKernels) {
  const Linked linked = build(R"(
    typedef struct { int a, b; } Pair;
    typedef float3 Point;
    int helper(int x) { return x; }
    kernel __attribute__((reqd_work_group_size(8, 4, 1)))
    void first(global const Point* restrict points, local volatile unsigned* tile,
               constant Pair* pairs, Pair pair) {}
    kernel void second() {})");
  ASSERT_EQ(linked.kernels.size(), 2);
  const Signature& first = linked.kernels[0];
  EXPECT_EQ(first.name, "first");
  EXPECT_EQ(first.attributes, "reqd_work_group_size(8,4,1)");
  EXPECT_EQ(first.required_size, (Dim3{8, 4, 1}));
  using Space = Parameter::Space;
  using testing::_;
  using testing::FieldsAre;
  EXPECT_THAT(
      first.parameters,
      ElementsAre(FieldsAre("points", "Point*", _, "none", Space::kGlobal, 16, true, true, false),
                  FieldsAre("tile", "uint*", "uint*", "none", Space::kLocal, 4, false, false, true),
                  FieldsAre("pairs", "Pair*", _, "none", Space::kConstant, 0, true, false, false),
                  FieldsAre("pair", "Pair", _, "none", Space::kPrivate, 0, false, false, false)));
  EXPECT_THAT(linked.kernels[1].parameters, IsEmpty());
}

TEST(Compiler, LogsErrorsAndWarningsByTheLinesOfTheString) {
  const std::string broken = "\nkernel void k() { missing = 1; }";
  EXPECT_THAT([&] { compile(broken); },
              ThrowsMessage<BuildFailure>(HasSubstr(name_of({broken}) + ":2:19: error: use of")));
  for (int again = 0; again < 2; ++again) {
    EXPECT_THAT(compile("#warning careful").log, HasSubstr(":1:2: warning: careful"));
  }
  EXPECT_THROW(compile("#warning careful", "-Werror"), BuildFailure);
  EXPECT_THAT([] { build("int lost(void); kernel void k(global int* p) { *p = lost(); }"); },
              ThrowsMessage<BuildFailure>(HasSubstr("'lost' is used, but defined nowhere")));
  EXPECT_FALSE(report::is_library_file(name_of({broken})));
}

TEST(Compiler, SeesThatAHeaderHasChanged) {
  const TemporaryFolder folder;
  for (const std::string value : {"111111", "222222"}) {
    write_file(folder.path() / "value.h", "#define VALUE " + value);
    EXPECT_THAT(build("#include <value.h>\nkernel void k(global int* p) { *p = VALUE; }",
                      "-I " + folder.path().string())
                    .ptx,
                HasSubstr(value));
  }
}

TEST(Compiler, LinksUnitsThatShareAHeader) {
  const std::vector<Source> headers = {{"int twice(int x);", "../lib/twice.h"}};
  const std::string include = "#include \"../lib/twice.h\"\n";
  const std::string user =
      compile(include + "kernel void k(global int* p) { *p = twice(21); }", "", headers).ir;
  const std::string library =
      compile(include + "int twice(int x) { return 2 * x; }", "", headers).ir;
  EXPECT_THAT(compiler().link(std::vector{user, library}).ptx, HasSubstr(" 42;"));
  EXPECT_THROW(compiler().link(std::vector{user, library, library}), BuildFailure);
}

TEST(Compiler, TakesLaterOpenClOnlyIfNoStandardIsNamed) {
  const std::string source = "kernel void k(global atomic_int* p) { atomic_store(p, 1); }";
  EXPECT_THAT(compile(source).log, HasSubstr("built as 3.0"));
  EXPECT_THROW(compile(source, "-cl-std=CL1.2"), BuildFailure);
}

TEST(Compiler, LeavesEachAccessOnItsLine) {
  const Linked linked = build(R"(kernel void k(global int* p, global int* restrict q, int n) {
    local int never_written[4];
    for (int i = 0; i < n; ++i)
      q[0] += never_written[1];
    if (n > 4)
      *p = 1;
    else
      *p = 2;
    if (n > 8) barrier(CLK_LOCAL_MEM_FENCE);
    else barrier(CLK_LOCAL_MEM_FENCE);
  })");
  EXPECT_THAT(lines_of(linked, "ld.shared"), testing::AllOf(Not(IsEmpty()), testing::Each(4)));
  EXPECT_THAT(lines_of(linked, "st.global"),
              testing::AllOf(testing::IsSupersetOf({4, 6, 8}), Not(testing::Contains(0))));
  EXPECT_THAT(lines_of(linked, "gridlock.barrier"), testing::UnorderedElementsAre(9, 10));
}

TEST(Compiler, GivesFencesTheirScopesUnderEveryStandard) {
  for (const std::string standard : {"CL1.1", "CL1.2", "CL2.0", "CL3.0"}) {
    SCOPED_TRACE(standard);
    const Linked linked = build(R"(kernel void k() {
      mem_fence(CLK_GLOBAL_MEM_FENCE);
      atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, memory_order_acq_rel, memory_scope_device);
      atomic_work_item_fence(CLK_LOCAL_MEM_FENCE, memory_order_release, memory_scope_device);
    })",
                                "-cl-std=" + standard);
    EXPECT_THAT(lines_of(linked, "fence.acq_rel.cta"), ElementsAre(2));
    EXPECT_THAT(lines_of(linked, "fence.acq_rel.gpu"), ElementsAre(3));
    EXPECT_THAT(lines_of(linked, "fence.release.cta"), ElementsAre(4));
  }
}

}  // namespace
}  // namespace gridlock::toolchain::opencl
