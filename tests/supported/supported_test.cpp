// Makes docs/supported.md from the instruction tables and the stand-in libraries.
// GRIDLOCK_BLESS=1 rewrites the page.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include <cstdlib>
#include <map>
#include <set>

#include "base/files.h"
#include "machine/instructions/instruction_set.h"
#include "ptx/limits.h"
#include "support/gridlock.h"
#include "supported/one_warp.h"

namespace gridlock::test {
namespace {

struct Missing {
  std::string_view feature;
  std::string_view instructions;
  std::string_view example;  // r, w and p are registers of 32 bits, of 64 bits and a predicate
};

constexpr Missing kMissing[] = {
    {"Reductions on surfaces", "`sured`", "sured.b.add.1d.u32.trap [w, {r}], r"},
    {"Multicast to several GPUs", "`multimem`", "multimem.st.b32 [w], r"},
    {"Anything after sm_90", "`tcgen05`, 4 and 6-bit floats, `f32x2`, ...", "add.rn.f32x2 w, w, w"},
};

struct Library {
  std::string_view file;
  std::string_view prefix;
  std::string_view name;
};

constexpr Library kLibraries[] = {{"libcudart.so", "cuda", "CUDA runtime"},
                                  {"libcuda.so", "cu", "CUDA driver"},
                                  {"libcublas.so", "cublas", "cuBLAS"},
                                  {"libcublasLt.so", "cublasLt", "cuBLASLt"}};

constexpr std::string_view kIntroduction = R"(# Supported instructions and calls

gridlock runs PTX up to sm_90. An instruction or call that is not listed here stops the check when
it is reached, with its name and exit 2. [opencl.md](opencl.md) lists OpenCL's calls.

This page is generated: `GRIDLOCK_BLESS=1 scripts/test -R supported`.
)";

constexpr std::string_view kAccuracy = R"(
## Accuracy

The tests compare arithmetic, matrix, warp and atomic instructions with
[a recording of a real GPU](internals/development.md#conformance). Results have the same bits, except:

| Case | gridlock |
| --- | --- |
| `.approx`, `div.full` | Within PTX's error bounds; the last bits differ. |
| `mma`, `wmma` and `wgmma` with f16 or f32 sums | Rounds to nearest, where the GPU truncates along the way. For operands below 2, f32 results of `mma` are within 2^-16, and f16 results a last place more. `wgmma` on 8-bit floats keeps all of f32, which the GPU does not. |
| `mul` and `add` with no rounding modifier | Rounds each. The GPU's assembler may fuse them. |
| A NaN that comes from f64 or from an atomic | May have other bits. |
| `.ftz`, with a result that rounds up to the smallest normal number | Keeps it. The GPU may give zero. |
| Filtered texture fetches | The weights are the GPU's. For texels between -1 and 1, results from floats are within 2^-24, and those from smaller types within a last place of 16 bits. sRGB is within 2^-8, and a level that gradients choose gives results within 0.01. |
| Scalar video instructions that merge into `.h1`, saturate a merge or an unsigned sum, or mix signs in `.min` and `.max`; unsigned `vmad` | Follows PTX, where the GPU does not. |
)";

std::string instruction_table() {
  std::map<std::string_view, std::string> forms;
  for (const isa::InstructionForm& form : machine::instruction_set().forms()) {
    std::string& cell = forms[name_of(form.opcode)];
    cell += fmt::format("{}{}", cell.empty() ? "" : "<br>", form.supported);
  }
  forms.erase("gridlock");  // only its own OpenCL compiler emits this

  std::map<std::string, std::string> opcodes_by_forms;
  for (const auto& [opcode, cell] : forms) {
    std::string& opcodes = opcodes_by_forms[cell];
    opcodes += fmt::format("{}`{}`", opcodes.empty() ? "" : ", ", opcode);
  }
  std::set<std::string> rows;
  for (const auto& [cell, opcodes] : opcodes_by_forms)
    rows.insert(fmt::format("| {} | {} |\n", opcodes, cell));
  std::string text = "\n## Instructions\n\n| Instruction | Forms |\n| --- | --- |\n";
  for (const std::string& row : rows) text += row;
  text += "\n| Missing | Instructions |\n| --- | --- |\n";
  for (const Missing& missing : kMissing)
    text += fmt::format("| {} | {} |\n", missing.feature, missing.instructions);
  return text;
}

std::string limit_table() {
  return fmt::format(R"(
## Limits on PTX

| What | Limit |
| --- | --- |
| The text of a module | {} MiB |
| Its initialisers, in all | {} MiB |
| One variable | {} GiB |
| Nesting of scopes, operands and expressions | {} levels |
| Registers that one function uses | {} |
)",
                     ptx::kMaxTextBytes >> 20, ptx::kMaxInitialiserBytes >> 20,
                     ptx::kMaxVariableBytes >> 30, ptx::kMaxNesting, ptx::kMaxRegisters);
}

constexpr std::string_view kCallsIntroduction = R"(
## Calls

Each call stands for the versions of it that CUDA 12 and 13 programs use, and for its
per-thread-stream forms. The rest of these libraries is missing: graphics, sharing between
processes, texture references, sparse arrays, and operations on memory in a stream. A program may
link with cuDNN, cuFFT, cuRAND's host API, cuSOLVER, cuSPARSE and NCCL, and ask for their versions,
but not use them. NVRTC and nvJitLink are [NVIDIA's own](runtime.md#compiling-at-run-time).
)";

// A refusal is a weak symbol, and a real call a strong one.
std::string call_list(const Library& library, const std::filesystem::path& file) {
  const Result symbols =
      run_command({.arguments = {GRIDLOCK_NM, "-DP", "--defined-only", file.string()}});
  EXPECT_EQ(symbols.exit_code, 0) << symbols;
  std::set<std::string_view> calls;
  for (const std::string_view line : split_lines(symbols.out)) {
    if (line.starts_with(library.prefix) && line.find(" T ") != std::string_view::npos) {
      calls.insert(line.substr(0, line.find_first_of("_@ ")));
    }
  }
  calls.erase("cuGetExportTable");  // it only returns an error
  EXPECT_FALSE(calls.empty()) << file;
  std::string text = fmt::format("\n### {}\n\n", library.name), line;
  for (const std::string_view call : calls) {
    if (line.size() + call.size() + 3 > 100) text += std::exchange(line, "") + "\n";
    line += fmt::format("{}`{}`", line.empty() ? "" : " ", call);
  }
  return text + line + "\n";
}

TEST(Supported, ThePageIsCurrent) {
  std::string page = fmt::format("{}{}{}{}{}", kIntroduction, instruction_table(), kAccuracy,
                                 limit_table(), kCallsIntroduction);
  for (const Library& library : kLibraries) {
    // The last two are built only where the toolkit has cuBLAS.
    const auto file = std::filesystem::path(GRIDLOCK_STAND_INS) / library.file;
    if (!library.prefix.starts_with("cublas") || exists(file)) page += call_list(library, file);
  }
  if (std::getenv("GRIDLOCK_BLESS") != nullptr) write_file("docs/supported.md", page);
  EXPECT_EQ(read_file("docs/supported.md").substr(0, page.size()), page);
}

void expect_refused_by_name(std::string_view instruction) {
  EXPECT_THAT(refusal_of(instruction),
              testing::HasSubstr(std::string(instruction.substr(0, instruction.find(' ')))));
}

TEST(Supported, WhatIsMissingIsRefusedByName) {
  for (const Missing& missing : kMissing) expect_refused_by_name(missing.example);
}

TEST(Supported, FormsThatPtxLacksAreRefusedByName) {
  EXPECT_EQ(refusal_of("add.s32 r, r, r"), "");
  for (const std::string_view instruction :
       {"add.s32 r, r", "add.s32 r, r, r, r", "add.s32 1, r, r", "add.unheard_of.s32 r, r, r",
        "add.s64 w, w, r", "add.rna.f32 r, r, r", "mul.s32 r, r, r", "mul.wide.s64 w, w, w",
        "min.f32 r, r, r, r", "popc.b16 r, r", "setp.s32 p, r, r", "cvt.s32.f32 r, r",
        "cvt.rs.f16x2.f32 r, r, r, r", "mov.b64 w, {r, r, r}", "lop3.b32 r, r, r, r, r",
        "vadd4.u32.u32.u32 r, r.b9, r, r",
        "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {r}, {r}, {r}, {r}",
        "ldmatrix.sync.aligned.m16n16.x1.trans.b8 {r, r}, [r]"}) {
    expect_refused_by_name(instruction);
  }
}

}  // namespace
}  // namespace gridlock::test
