#include "wording/python_terms.h"

#include <fmt/core.h>

#include <regex>

#include "report/python_source.h"

namespace gridlock::wording {
namespace {

using Kind = Remedy::Kind;
using report::Edit;

std::string whole_file(const report::Sources& sources, const Location& at) {
  return sources.text(at.file, 1, UINT32_MAX);
}

// What the file calls a module, as `tl` in "import triton.language as tl".
std::string name_of_module(const report::Sources& sources, const Location& at,
                           const std::string& package, const std::string& module) {
  const std::regex import(fmt::format(
      R"((?:import {0}\.|from {0} import (?:\w+, *)*){1}\b( +as +(\w+))?)", package, module));
  const std::string text = whole_file(sources, at);
  std::smatch found;
  const bool is_imported = std::regex_search(text, found, import);
  if (is_imported && found[2].matched) return found[2];
  return is_imported && found.str().starts_with("from") ? module : package + "." + module;
}

WordedRemedy add_call(const Remedy& remedy, const std::string& call, const std::string& line) {
  const bool after = isa::Amendments::Change::goes_after(remedy.kind);
  return {fmt::format("add {} {} {}", call, after ? "after" : "before", line),
          Edit{after ? Edit::Action::kInsertAfter : Edit::Action::kInsertBefore,
               remedy.location.file, remedy.location.line, remedy.location.column, call}};
}

// The defaults of Triton's atomics are the strong ones, so a weak one names its argument.
std::optional<Edit> set_argument(const report::Sources& sources, const Location& at,
                                 std::string_view name, std::string_view value) {
  const report::PythonSource python(whole_file(sources, at));
  const report::PythonSource::Span* const statement = python.statement_on(at.line);
  if (statement == nullptr) return std::nullopt;
  const std::regex argument(fmt::format(R"(\b{} *= *["'\w.]+)", name));
  for (u32 line = statement->first_line; line <= statement->last_line; ++line) {
    const std::string text = sources.line(at.file, line).value_or("");
    if (std::smatch found; std::regex_search(text, found, argument)) {
      return Edit{Edit::Action::kReplace,
                  at.file,
                  line,
                  static_cast<u32>(found.position() + 1),
                  fmt::format(R"({}="{}")", name, value),
                  found.str()};
    }
  }
  return std::nullopt;
}

std::optional<WordedRemedy> in_numba(const Narrator& narrator, const Remedy& remedy,
                                     const std::string& line) {
  const std::string cuda = name_of_module(narrator.sources(), remedy.location, "numba", "cuda");
  switch (remedy.kind) {
    case Kind::kBarrierBefore:
      return add_call(remedy, cuda + ".syncthreads()", line);
    case Kind::kWarpSyncBefore:
      return add_call(remedy, cuda + ".syncwarp()", line);
    case Kind::kFenceBefore:
    case Kind::kFenceAfter:
      return add_call(remedy,
                      cuda + (remedy.for_block           ? ".threadfence_block()"
                              : narrator.spans_devices() ? ".threadfence_system()"
                                                         : ".threadfence()"),
                      line);
    default:
      return std::nullopt;
  }
}

// It has no fences: an atomic brings its own.
std::optional<WordedRemedy> in_triton(const Narrator& narrator, const Remedy& remedy,
                                      const std::string& line) {
  const report::Sources& sources = narrator.sources();
  switch (remedy.kind) {
    case Kind::kBarrierBefore:
    case Kind::kWarpSyncBefore:
      return add_call(
          remedy,
          name_of_module(sources, remedy.location, "triton", "language") + ".debug_barrier()",
          line);
    case Kind::kFenceBefore:
    case Kind::kFenceAfter:
      return WordedRemedy{
          fmt::format(R"(use an atomic with sem="{}" or "acq_rel" on {})",
                      remedy.kind == Kind::kFenceBefore ? "release" : "acquire", line),
          set_argument(sources, remedy.location, "sem", "acq_rel")};
    case Kind::kWiderScope: {
      const char* const scope = narrator.spans_devices() ? "sys" : "gpu";
      return WordedRemedy{fmt::format(R"(give the atomic on {} scope="{}")", line, scope),
                          set_argument(sources, remedy.location, "scope", scope)};
    }
    default:
      return std::nullopt;
  }
}

}  // namespace

std::optional<Dialect> python_dialect(const report::Sources& sources, const Location& at) {
  if (!report::is_python(at.file) ||
      report::PythonSource(whole_file(sources, at)).long_string_on(at.line) != nullptr) {
    return std::nullopt;
  }
  const std::string numba = "@" + name_of_module(sources, at, "numba", "cuda") + ".jit";
  for (u32 line = at.line; line > 0; --line) {
    const std::string text = sources.line(at.file, line).value_or("");
    if (text.find('@') != text.npos && text.find("jit") != text.npos)
      return text.find(numba) != text.npos ? Dialect::kNumba : Dialect::kTriton;
  }
  return Dialect::kNumba;  // it also takes a function with no decorator
}

std::optional<WordedRemedy> remedy_in_python(const Narrator& narrator, const Remedy& remedy,
                                             const std::string& line) {
  const std::optional<Dialect> dialect = python_dialect(narrator.sources(), remedy.location);
  if (!dialect) return std::nullopt;
  return dialect == Dialect::kNumba ? in_numba(narrator, remedy, line)
                                    : in_triton(narrator, remedy, line);
}

}  // namespace gridlock::wording
