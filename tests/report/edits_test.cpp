#include "report/patch/edits.h"

#include <gmock/gmock.h>

#include <algorithm>

namespace gridlock::report {
namespace {

using Action = Edit::Action;

// The edit is at the @ in the function's body.
std::string edited(const std::string& body, Action action, const std::string& text = "fence();") {
  const std::string head = "void f() {\n";
  std::string source = head + body + "\n}";
  const size_t mark = source.find('@');
  source.erase(mark, 1);
  const auto line = static_cast<std::uint32_t>(std::count(&source[0], &source[mark], '\n') + 1);
  const auto column = static_cast<std::uint32_t>(mark - source.rfind('\n', mark - 1));
  const Edit edit{action, "a.cu", line, column, text, "_block"};
  const Edit twice[] = {edit, edit};
  const std::string result = apply_edits(source, twice);
  return result.substr(head.size(), result.size() - head.size() - 2);
}

std::string after(const std::string& body) { return edited(body, Action::kInsertAfter); }
std::string before(const std::string& body) { return edited(body, Action::kInsertBefore); }

TEST(Edits, GoAroundTheWholeStatement) {
  EXPECT_EQ(after("  x = g(1,\n    @h(2));  // why;\n  y();"),
            "  x = g(1,\n    h(2));  // why;\n  fence();\n  y();");
  EXPECT_EQ(before("\tx = {1, @h(\";}\")};"), "\tfence();\n\tx = {1, h(\";}\")};");
  EXPECT_EQ(after("  a(); @b(); c();"), "  a(); b(); fence(); c();");
  EXPECT_EQ(before("  if (a) { b(); } /* ; */ @c();"), "  if (a) { b(); } /* ; */ fence(); c();");
  EXPECT_EQ(before("  switch (a) { case 1: @b(); }"), "  switch (a) { case 1: fence(); b(); }");
  EXPECT_EQ(after("  run([&] {\n    @b(1'000);\n  });"),
            "  run([&] {\n    b(1'000);\n    fence();\n  });");
  EXPECT_EQ(after("  @a();\r\n  b();"), "  a();\r\n  fence();\r\n  b();");
}

TEST(Edits, BraceAnUnbracedBody) {
  EXPECT_EQ(before("  if (a) @b();"), "  if (a) { fence(); b(); }");
  EXPECT_EQ(after("  if (a) b(); else @c();"), "  if (a) b(); else { c(); fence(); }");
  EXPECT_EQ(after("  for (;;)\n    if (a)\n      @b();\n  c();"),
            "  for (;;)\n    if (a) {\n      b();\n      fence();\n    }\n  c();");
}

TEST(Edits, TreatALoopAsOneStatement) {
  EXPECT_EQ(after("  while (@poll()) {}\n  b();"), "  while (poll()) {}\n  fence();\n  b();");
  EXPECT_EQ(after("  if (a) while (@poll());"), "  if (a) { while (poll()); fence(); }");
  EXPECT_EQ(after("  do { a(); } while (@poll());"), "  do { a(); } while (poll());\n  fence();");
  EXPECT_EQ(before("#pragma unroll\n  for (int i = @g(); i; --i) a();"),
            "  fence();\n#pragma unroll\n  for (int i = g(); i; --i) a();");
}

TEST(Edits, PutAFenceAfterAConditionWhereTheCodeGoesOn) {
  EXPECT_EQ(after("  if (@take() == 0) return;"), "  if (take() == 0) return;\n  fence();");
  EXPECT_EQ(after("  if (@take()) {\n    a();\n  }"),
            "  if (take()) {\n    fence();\n    a();\n  }");
  EXPECT_EQ(after("  if (@take()) break;"), "  if (take()) { fence(); break; }");
  EXPECT_EQ(edited("  if (@a) b();", Action::kInsertAfter, "__syncthreads()"),
            "  if (a) b();\n  __syncthreads();");
}

TEST(Edits, ReplaceTheTextAtTheColumn) {
  EXPECT_EQ(edited("  a_block(); @b_block();", Action::kReplace, ""), "  a_block(); b();");
}

std::string in_python(const std::string& source, Action action, std::uint32_t line) {
  const Edit edit{action, "a.py", line, 0, "f()"};
  return apply_edits(source, {&edit, 1});
}

TEST(Edits, InPythonGoAroundWholeStatementsAndLoops) {
  const std::string call = "  a(1,  # it's (\r\n    ')')\r\n";
  EXPECT_EQ(in_python(call, Action::kInsertBefore, 2), "  f()\r\n" + call);
  EXPECT_EQ(in_python(call, Action::kInsertAfter, 1), call + "  f()\r\n");
  EXPECT_EQ(in_python("if a:\n\tb\n", Action::kInsertAfter, 1), "if a:\n\tf()\n\tb\n");
  EXPECT_EQ(in_python("while a:  # x\n  b\n\n  c\nd", Action::kInsertAfter, 1),
            "while a:  # x\n  b\n\n  c\nf()\nd");
  EXPECT_EQ(in_python("# it's {\nk = '''\nvoid k() {\n  a();\n}'''\n", Action::kInsertAfter, 4),
            "# it's {\nk = '''\nvoid k() {\n  a();\n  f();\n}'''\n");
}

TEST(Edits, AreRefusedWhereTheyDoNotFit) {
  EXPECT_THROW(edited("  @a();", Action::kReplace), std::runtime_error);
  for (const std::uint32_t line : {0, 1, 9}) {
    const Edit edit{Action::kInsertAfter, "a.cu", line, 1, "fence();"};
    EXPECT_THROW(apply_edits("int outside_a_function;\n", {&edit, 1}), std::runtime_error);
  }
}

}  // namespace
}  // namespace gridlock::report
