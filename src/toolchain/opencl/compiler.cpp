#include "toolchain/opencl/compiler.h"

#include <fmt/core.h>

#include <initializer_list>

#include "base/files.h"
#include "report/settings.h"
#include "toolchain/opencl/builtins.h"
#include "toolchain/opencl/component_stores.h"
#include "toolchain/opencl/inlined_lines.h"
#include "toolchain/opencl/libclc_tables.h"
#include "toolchain/opencl/member_bounds.h"
#include "toolchain/process.h"

namespace gridlock::toolchain::opencl {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

// A checker wants the program as it was written. The usual pipeline hoists and merges accesses,
// which loses their lines; adds loads, which invents races; drops local arrays that are only read;
// and threads jumps, which moves a critical section out of its spin loop. These passes do none of
// that. Everything is inlined, so that each call of barrier() is a barrier of its own.
const Words kOptimizerFlags = {
    "-passes=forceattrs,internalize,globaldce,function(sroa,early-cse,simplifycfg),"
    "always-inline,globaldce,"
    "function(sroa,early-cse,sccp,instsimplify,simplifycfg,"
    "loop(loop-rotate,indvars,loop-unroll-full),sroa,simplifycfg,loop-unroll<O2>,"
    "early-cse,instsimplify,adce,simplifycfg)",
    "-force-remove-attribute=noinline",
    "-force-remove-attribute=optnone",
    "-force-attribute=alwaysinline",
    "-force-attribute=sanitize_thread",      // no load is speculated
    "-simplifycfg-max-small-block-size=-1",  // no jump is threaded
};

// Likewise for the back end.
const Words kBackEndFlags = {"-O2", "-disable-machine-sink", "-disable-early-taildup",
                             "-disable-nvptx-load-store-vectorizer",
                             "-combiner-store-merging=false"};

// For the cache. Raise it when the steps of link() change in more than their flags.
constexpr std::string_view kLinkVersion = "3";

constexpr std::string_view kStandardNote =
    "note: this is not OpenCL C 1.2, so it was built as 3.0; other platforms need -cl-std=CL3.0\n";

Words joined(std::initializer_list<Words> parts) {
  Words all;
  for (const Words& part : parts) all.insert(all.end(), part.begin(), part.end());
  return all;
}

Words front_end_flags(const std::string& standard) {
  std::string enabled = "-cl-ext=-cl_khr_fp16";
  for (const std::string_view name : kExtensions) enabled += fmt::format(",+{}", name);
  Words features;
  for (const std::string_view name : kFeatures) {
    enabled += fmt::format(",+{}", name);
    // clang leaves some of them for its header to define, which does so only for SPIR.
    if (standard == "CL3.0" || standard == "CLC++2021")
      features.push_back(fmt::format("-D{}", name));
  }
  return joined(
      {{"-x", "cl", "-cl-std=" + standard, "-target", "nvptx64-nvidia-nvcl"},
       {"-march=sm_80", "-nocudainc", "-nocudalib", "-emit-llvm", "-fno-crash-diagnostics"},
       {"-O2", "-Xclang", "-disable-llvm-passes", "-fno-strict-aliasing"},
       {"-Xclang", "-disable-lifetime-markers"},  // they would route jumps through clean-up code
       {"-Xclang", "-fpreserve-vec3-type", "-Xclang", enabled},
       {"-D__OPENCL_VERSION__=300", "-D__IMAGE_SUPPORT__=1", "-U__CUDA_ARCH__"},
       features});
}

Outcome run_in(const fs::path& folder, const fs::path& tool, const Words& arguments) {
  return run({.arguments = joined({{tool}, arguments}),
              // A child that names another run, or none, is left out of this one.
              .environment = {{"LD_AUDIT", std::nullopt},
                              {"LD_PRELOAD", std::nullopt},
                              {report::kRunVariable, ""}},
              .folder = folder});
}

// For a step that only a fault of the tool can fail.
void expect_success(const fs::path& folder, const fs::path& tool, const Words& arguments) {
  const Outcome outcome = run_in(folder, tool, arguments);
  if (outcome.exit_code == 0) return;
  throw std::runtime_error(fmt::format("{} failed on an OpenCL program: {}", tool.string(),
                                       outcome.output.substr(0, outcome.output.find('\n'))));
}

// For a step that judges the program. Returns its log.
std::string expect_acceptance(const fs::path& folder, const fs::path& tool,
                              const Words& arguments) {
  Outcome outcome = run_in(folder, tool, arguments);
  if (outcome.exit_code != 0) throw BuildFailure(outcome.output);
  return std::move(outcome.output);
}

void write_source(const fs::path& path, const Source& source) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  std::string_view text = source.text;
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  write_file(path, fmt::format("#line 1 \"{}\"\n{}\n", name_of(source), text));
}

// Nothing refers to these labels, and llc puts some in the middle of a call.
std::string without_debug_labels(std::string_view ptx) {
  std::string kept;
  for (const std::string_view line : split_lines(ptx)) {
    if (!line.starts_with("$L__tmp")) kept.append(line).append("\n");
  }
  return kept;
}

}  // namespace

std::string name_of(const Source& source) {
  return fmt::format("program-{}.cl", content_hash(source.text).substr(0, 8));
}

Compiler::Compiler(Cache cache) : cache_(std::move(cache)), tools_(find_tools()) {}

// The specification's default is 1.2, but PoCL's is 3.0, and programs have come to rely on that.
Compiled Compiler::compile(const Source& source, std::span<const Source> headers,
                           const Options& options) const {
  if (!options.standard.empty()) return compile_as(options.standard, source, headers, options);
  try {
    return compile_as("CL1.2", source, headers, options);
  } catch (const BuildFailure& as_default) {
    try {
      Compiled compiled = compile_as("CL3.0", source, headers, options);
      compiled.log += kStandardNote;
      return compiled;
    } catch (const BuildFailure&) {
      throw BuildFailure(as_default.what());
    }
  }
}

Compiled Compiler::compile_as(const std::string& standard, const Source& source,
                              std::span<const Source> headers, const Options& options) const {
  Words arguments = joined({front_end_flags(standard),
                            {"-gline-directives-only", "-fdebug-compilation-dir=."},
                            {"-cl-kernel-arg-info", "-include", "gridlock-prelude.h"},
                            {"-S", "gridlock-program.cl", "-o", "ir", "-MD", "-MF", "inputs"},
                            {"-Iheaders"},
                            options.flags});
  Words texts = {tool_identity(tools_.clang), std::string(kPrelude), source.text};
  for (size_t i = 0; i < headers.size(); ++i) {
    // Remapped, not written under its name, which could lead anywhere.
    arguments = joined({arguments,
                        {"-Xclang", "-remap-file", "-Xclang",
                         fmt::format("headers/{};header-{}", headers[i].included_as, i)}});
    texts.push_back(headers[i].text);
  }
  // Other platforms search the current folder. It stays out of the key where it can't matter.
  if (!headers.empty() || source.text.find("include") != std::string::npos) {
    arguments.push_back("-I" + fs::current_path().string());
  }

  const Cache::Entry entry = cache_.get(joined({texts, arguments}), [&](const fs::path& folder) {
    write_file(folder / "gridlock-prelude.h", kPrelude);
    write_source(folder / "gridlock-program.cl", source);
    fs::create_directory(folder / "headers");
    for (size_t i = 0; i < headers.size(); ++i) {
      write_source(folder / fmt::format("header-{}", i), headers[i]);
    }
    write_file(folder / "log", expect_acceptance(folder, tools_.clang, arguments));
    std::vector<fs::path> inputs = parse_dependencies(read_file(folder / "inputs"));
    std::erase_if(inputs, [](const fs::path& input) { return input.is_relative(); });
    return inputs;
  });
  return {read_file(entry.folder / "ir"), read_file(entry.folder / "log")};
}

Cache::Entry Compiler::builtins() const {
  const Words arguments = joined({front_end_flags("CL2.0"), {"-c", "builtins.cl"}});
  const Words key = joined({{tool_identity(tools_.clang), std::string(kBuiltins)}, arguments});
  return cache_.get(key, [&](const fs::path& folder) {
    write_file(folder / "builtins.cl", kBuiltins);
    expect_success(folder, tools_.clang, arguments);
    return std::vector<fs::path>();
  });
}

Linked Compiler::link(std::span<const std::string> irs) const {
  Linked linked;
  std::string entries = "-internalize-public-api-list=";
  for (const std::string& ir : irs) {
    for (Signature& kernel : read_signatures(ir)) {
      entries += kernel.name + ",";
      linked.kernels.push_back(std::move(kernel));
    }
  }

  const Words key = joined({{tool_identity(tools_.llc), tool_identity(tools_.libclc)},
                            {std::string(kLinkVersion), std::string(kBuiltins)},
                            front_end_flags("CL2.0"),
                            kOptimizerFlags,
                            kBackEndFlags,
                            Words(irs.begin(), irs.end())});
  const Cache::Entry entry = cache_.get(key, [&](const fs::path& folder) {
    const TemporaryFolder scratch(folder);
    const fs::path& work = scratch.path();
    Words units;
    for (const std::string& ir : irs) {
      units.push_back(fmt::format("unit-{}", units.size()));
      write_file(work / units.back(), with_component_stores(with_member_bounds(ir)));
    }
    if (units.size() > 1) {
      expect_acceptance(work, tools_.link, joined({units, {"-o", "units"}}));
      units = {"units"};
    }
    const Cache::Entry library = builtins();
    expect_success(work, tools_.link,
                   {"--only-needed", units.at(0), library.folder / "builtins.bc", tools_.libclc,
                    "-o", "whole"});
    expect_success(work, tools_.opt,
                   joined({kOptimizerFlags, {entries, "whole", "-S", "-o", "optimized"}}));
    const std::string optimized = read_file(work / "optimized");
    std::string log;
    for (const std::string& name : undefined_names(optimized)) {
      log += fmt::format("error: '{}' is used, but defined nowhere\n", name);
    }
    if (!log.empty()) throw BuildFailure(log);
    InlinedLines inlined;
    write_file(work / "guarded", inlined.mark(with_tables_guarded(optimized)));
    expect_success(work, tools_.llc,
                   joined({kBackEndFlags, {"-mcpu=sm_80", "guarded", "-o", "ptx"}}));
    write_file(folder / "ptx", inlined.restore(read_file(work / "ptx")));
    return std::vector<fs::path>();
  });
  linked.ptx = without_debug_labels(read_file(entry.folder / "ptx"));
  return linked;
}

}  // namespace gridlock::toolchain::opencl
