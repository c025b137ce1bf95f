#include <fmt/core.h>

#include <algorithm>
#include <regex>

#include "wording/narrator.h"
#include "wording/python_terms.h"

namespace gridlock::wording {
namespace {

using Kind = Remedy::Kind;
using report::Edit;

constexpr std::string_view kOpenClFence =
    "atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, memory_order_acq_rel, memory_scope_device)";

std::string_view statement_for(const Narrator& narrator, const Remedy& remedy) {
  const bool shared = narrator.symptom().races[0].subject.kind == machine::Subject::Kind::kShared;
  switch (remedy.kind) {
    case Kind::kBarrierBefore:
      return narrator.say("__syncthreads()", shared ? "barrier(CLK_LOCAL_MEM_FENCE)"
                                                    : "barrier(CLK_GLOBAL_MEM_FENCE)");
    case Kind::kClusterBarrierBefore:
      return R"(asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory"))";
    case Kind::kWarpSyncBefore:
      return "__syncwarp()";
    case Kind::kAsyncWaitBefore:
      return R"(asm volatile("cp.async.wait_all;" ::: "memory"))";
    case Kind::kBulkWaitBefore:
      return R"(asm volatile("cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;" ::: "memory"))";
    case Kind::kProductWaitBefore:
      return R"(asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;" ::: "memory"))";
    case Kind::kProductFenceBefore:
      return R"(asm volatile("wgmma.fence.sync.aligned;" ::: "memory"))";
    case Kind::kProxyFenceBefore:
    case Kind::kProxyFenceAfter:
      return R"(asm volatile("fence.proxy.async;" ::: "memory"))";
    default:
      if (!remedy.for_block && narrator.spans_devices()) return "__threadfence_system()";
      if (!remedy.for_block) return narrator.say("__threadfence()", kOpenClFence);
      return narrator.say("__threadfence_block()", shared ? "mem_fence(CLK_LOCAL_MEM_FENCE)"
                                                          : "mem_fence(CLK_GLOBAL_MEM_FENCE)");
  }
}

// The spelling of the narrow scope on that line, if it is one that we know.
std::optional<Edit> widening_edit(const Location& at, const Narrator& narrator) {
  using Spelling = std::pair<std::string_view, std::string_view>;
  static constexpr Spelling kToSystem[] = {
      {"thread_scope_device", "thread_scope_system"},
      {"__NV_THREAD_SCOPE_DEVICE", "__NV_THREAD_SCOPE_SYSTEM"},
      {"__threadfence(", "__threadfence_system("},
      {".gpu", ".sys"},
  };
  static constexpr Spelling kToDevice[] = {
      {"thread_scope_block", "thread_scope_device"},
      {"__NV_THREAD_SCOPE_BLOCK", "__NV_THREAD_SCOPE_DEVICE"},
      {"memory_scope_work_group", "memory_scope_device"},
      {"_block(", "("},
      {".cta", ".gpu"},
  };
  const std::string text = narrator.sources().line(at.file, at.line).value_or("");
  for (const auto& [narrow, wide] :
       narrator.spans_devices() ? std::span<const Spelling>(kToSystem) : kToDevice) {
    if (text.find(narrow) == std::string::npos) continue;
    return Edit{Edit::Action::kReplace, at.file, at.line, at.column, std::string(wide),
                std::string(narrow)};
  }
  return std::nullopt;
}

// For the event that the line of the racing copy keeps.
std::optional<std::string> wait_for_group_copy(const Narrator& narrator) {
  const Symptom& symptom = narrator.symptom();
  const isa::Site& first = symptom.site(symptom.races[0].first);
  const Location copy =
      locate(first.async != isa::Async::kNone ? first : symptom.site(symptom.races[0].second));
  const std::string text = narrator.sources().line(copy.file, copy.line).value_or("");
  std::smatch event;
  if (!std::regex_search(text, event, std::regex(R"((\w+(\[\d+\])?) *= *async_work_group)")))
    return std::nullopt;
  return fmt::format("wait_group_events(1, &{})", event.str(1));
}

}  // namespace

report::Fix describe_remedies(const Narrator& narrator, const std::vector<Remedy>& unordered) {
  std::vector<Remedy> remedies = unordered;
  std::ranges::stable_sort(remedies, {}, &Remedy::line);
  report::Fix fix{"", remedies[0].location.file, remedies[0].location.line, true};
  bool all_editable = true;
  for (const Remedy& remedy : remedies) {
    if (remedy.is_for_skippers()) continue;
    const Location& at = remedy.location;
    const Location racing = locate(narrator.symptom().site(narrator.symptom().races[0].second));
    const std::string line =
        at.file.empty() ? file_and_line({.file = remedy.line.file, .line = remedy.line.line})
        : at.file == racing.file ? fmt::format("line {}", at.line)
                                 : file_and_line(at);
    const std::string_view statement = statement_for(narrator, remedy);
    const bool after = isa::Amendments::Change::goes_after(remedy.kind);
    std::optional<Edit> edit;
    if (!fix.text.empty()) fix.text += ", and ";
    const std::optional<WordedRemedy> in_python = remedy_in_python(narrator, remedy, line);
    if (in_python) {
      fix.text += in_python->text;
      edit = in_python->edit;
    } else if (remedy.kind == Kind::kHoldArrival) {
      fix.text += fmt::format("take the arrival from {}, where it comes too early", line);
    } else if (remedy.kind == Kind::kArriveAfter) {
      fix.text += fmt::format("arrive after {}", line);
    } else if (remedy.kind == Kind::kWiderScope) {
      const bool is_fence = remedy.site_kind == isa::Site::Kind::kFence;
      fix.text += is_fence ? fmt::format("make the fence on {} {}", line, statement)
                           : fmt::format("give the atomic on {} the scope of the {}", line,
                                         narrator.widest_scope());
      edit = widening_edit(at, narrator);
    } else if (remedy.kind == Kind::kAtomicStore) {
      fix.text += fmt::format("make the store on {} atomic, as with {}", line,
                              narrator.spans_devices() && narrator.dialect() == Dialect::kCuda
                                  ? "atomicExch_system"
                                  : narrator.terms().atomic_exchange);
    } else if (remedy.splits_line) {
      const auto branch = std::ranges::find_if(remedies, &Remedy::is_for_skippers);
      const Location& whole = branch != remedies.end() ? branch->location : at;
      fix.text += fmt::format("split {}: read into a variable, then {}{}, then write", line,
                              statement, branch != remedies.end() ? " outside the branch" : "");
      // OpenCL C can't declare the variable without naming its type.
      if (!narrator.opencl())
        edit = Edit{Edit::Action::kSplit, whole.file, whole.line, whole.column,
                    fmt::format("{};", statement)};
    } else if (remedy.kind == Kind::kAsyncWaitBefore && narrator.opencl()) {
      const std::optional<std::string> wait = wait_for_group_copy(narrator);
      fix.text += fmt::format("add {} before {}",
                              wait.value_or("wait_group_events, with the copy's event,"), line);
      if (wait) edit = Edit{Edit::Action::kInsertBefore, at.file, at.line, at.column, *wait + ";"};
    } else {
      fix.text += fmt::format(
          "add {} {} {}", remedy.kind == Kind::kClusterBarrierBefore ? "cluster.sync()" : statement,
          after ? "after" : "before", line);
      edit = Edit{after ? Edit::Action::kInsertAfter : Edit::Action::kInsertBefore, at.file,
                  at.line, at.column, fmt::format("{};", statement)};
    }
    // What only C++ can say does not go into Python.
    all_editable &=
        edit && !at.file.empty() && (in_python || !python_dialect(narrator.sources(), at));
    if (edit) fix.edits.push_back(*edit);
  }
  if (!all_editable) fix.edits.clear();
  return fix;
}

}  // namespace gridlock::wording
