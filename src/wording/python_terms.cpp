#include "wording/python_terms.h"

#include <fmt/core.h>

namespace gridlock::wording {
namespace {

using Kind = Remedy::Kind;

// By the decorator above the line.
bool is_numba(const report::Sources& sources, const Location& at) {
  for (u32 line = at.line; line > 0; --line) {
    const std::string text = sources.line(at.file, line).value_or("");
    if (text.find('@') != text.npos && text.find("jit") != text.npos)
      return text.find("cuda") != text.npos || text.find("cu.") != text.npos;
  }
  return false;
}

std::optional<std::string> in_numba(const Remedy& remedy, const std::string& line) {
  const auto add = [&](const char* call) {
    const bool after = isa::Amendments::Change::goes_after(remedy.kind);
    return fmt::format("add cuda.{}() {} {}", call, after ? "after" : "before", line);
  };
  switch (remedy.kind) {
    case Kind::kBarrierBefore:
      return add("syncthreads");
    case Kind::kWarpSyncBefore:
      return add("syncwarp");
    case Kind::kFenceBefore:
    case Kind::kFenceAfter:
      return add(remedy.for_block ? "threadfence_block" : "threadfence");
    case Kind::kAtomicStore:
      return fmt::format("make the store on {} atomic, as with cuda.atomic.exch", line);
    default:
      return std::nullopt;
  }
}

// It has no fences: an atomic brings its own.
std::optional<std::string> in_triton(const Remedy& remedy, const std::string& line) {
  switch (remedy.kind) {
    case Kind::kBarrierBefore:
    case Kind::kWarpSyncBefore:
      return fmt::format("add tl.debug_barrier() before {}", line);
    case Kind::kFenceBefore:
      return fmt::format(R"(use an atomic with sem="release" or "acq_rel" on {})", line);
    case Kind::kFenceAfter:
      return fmt::format(R"(use an atomic with sem="acquire" or "acq_rel" on {})", line);
    case Kind::kWiderScope:
      return fmt::format(R"(give the atomic on {} scope="gpu", or "sys" between GPUs)", line);
    case Kind::kAtomicStore:
      return fmt::format("make the store on {} atomic, as with tl.atomic_xchg", line);
    default:
      return std::nullopt;
  }
}

}  // namespace

std::optional<std::string> remedy_in_python(const Narrator& narrator, const Remedy& remedy,
                                            const std::string& line) {
  if (!remedy.location.file.ends_with(".py")) return std::nullopt;
  return is_numba(narrator.sources(), remedy.location) ? in_numba(remedy, line)
                                                       : in_triton(remedy, line);
}

}  // namespace gridlock::wording
