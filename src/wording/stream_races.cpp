#include "wording/stream_races.h"

#include <fmt/core.h>

#include "wording/memory_name.h"
#include "wording/terms.h"

namespace gridlock::wording {
namespace {

using check::Conflict;
using check::StreamOperation;
using report::Finding;

// "the launch of tally on line 24"
std::string phrase_for(const StreamOperation& operation) {
  std::string what = name_of(operation);
  if (!what.starts_with("the "))
    what.insert(0, operation.launch != nullptr ? "the launch of " : "the ");
  const Location call = operation.call_line();
  return call.line == 0 ? what : fmt::format("{} on line {}", what, call.line);
}

// A kernel gives two locations, the access and the launch.
void add_access(Finding& finding, const Conflict::Access& access) {
  finding.locations.push_back(describe_access(access));
  const StreamOperation& operation = access.operation.value();
  if (finding.kernel.empty() && operation.launch != nullptr) finding.kernel = name_of(operation);
  if (access.location.file.empty()) return;
  if (Location call = operation.call_line(); !call.file.empty()) {
    call.role = "launch";
    call.text = name_of(operation) + " was launched here";
    finding.locations.push_back(std::move(call));
  }
}

Finding race_on(const std::string& memory, const std::string& a, const std::string& b) {
  return {.kind = report::Kind::kDataRace,
          .cause = report::Cause::kStreamOrder,
          .message = fmt::format("data race on {} between {} and {}", memory, a, b)};
}

void explain_early_launch(Finding& finding, const StreamOperation& first,
                          const StreamOperation& second, const Location& access) {
  finding.notes.push_back(fmt::format(
      "{} may start while {} still runs, and made this access before it waited for that kernel.",
      name_of(second), name_of(first)));
  finding.fix = advice("call cudaGridDependencySynchronize() before this access", access);
  if (access.line == 0) return;
  finding.fix->text =
      fmt::format("add cudaGridDependencySynchronize() before line {}", access.line);
  finding.fix->edits.push_back({.file = access.file,
                                .line = access.line,
                                .column = access.column,
                                .text = "cudaGridDependencySynchronize();"});
}

void explain_streams(Finding& finding, const StreamOperation& first,
                     const StreamOperation& second) {
  const std::string before = phrase_for(first), after = phrase_for(second);
  if (first.has_wait_list) {
    finding.notes.push_back(fmt::format("No queue or event orders {} before {}.", before, after));
    finding.fix = advice(fmt::format("put the event of {} in the wait list of {}, or call clFinish "
                                     "between them",
                                     before, after),
                         second.call_line());
    return;
  }
  if (first.is_graph_node && second.is_graph_node) {
    finding.notes.push_back(
        fmt::format("Both are nodes of graphs, and no path leads from {} to {}.", before, after));
    finding.fix = advice(
        "make the second node depend on the first; in a capture or between two graphs, record an "
        "event after the first, and call cudaStreamWaitEvent with it before the second",
        second.call_line());
    return;
  }
  finding.notes.push_back(fmt::format(
      "They are on different streams, and nothing orders {} before {}.", before, after));
  if (second.kind == StreamOperation::Kind::kFree && second.returns_early) {
    finding.notes.back() =
        fmt::format("{} doesn't wait for work if the memory is from a pool.", second.call);
    finding.fix = advice(
        fmt::format("use {}Async on the stream of {}, or synchronize first", second.call, before),
        second.call_line());
    return;
  }
  if (first.returns_early) {
    finding.notes.push_back(fmt::format(
        "{} may return before it is done, and a non-blocking stream doesn't wait for it.",
        first.call));
    finding.fix =
        advice(fmt::format("use {}Async on the same stream as {}, or synchronize between them",
                           first.call, after),
               first.call_line());
    return;
  }
  if (before == after) {
    finding.notes.back() = fmt::format(
        "The program makes {} on several streams, and nothing orders one before another.", before);
    finding.fix = advice(
        "give each stream its own memory, or have each wait for an event that is recorded after "
        "the one before",
        second.call_line());
    return;
  }
  finding.fix =
      advice(fmt::format("record an event after {}, and call cudaStreamWaitEvent with it before {}",
                         before, after),
             second.call_line());
}

void explain_parent(Finding& finding, const Conflict::Access& parent,
                    const StreamOperation& child) {
  finding.notes.push_back(fmt::format(
      "{} follows only what happened before the call that started it, and {} can't wait for it.",
      child.launch != nullptr ? name_of(child) : "The " + name_of(child),
      name_of(parent.operation.value())));
  finding.fix = advice(
      "make this access before the launch, with a barrier between if another thread launches, or "
      "move it to a kernel that is launched into cudaStreamTailLaunch",
      parent.location);
}

void explain_children(Finding& finding, const StreamOperation& second) {
  finding.notes.emplace_back(
      "Kernels started the two in different streams, and each block has its own default stream.");
  finding.fix = advice(
      "start both from one block in one stream, order them with an event, or "
      "launch the second into cudaStreamTailLaunch",
      second.call_line());
}

void explain_system_scope(Finding& finding, const Conflict::Access& access) {
  finding.cause = report::Cause::kNarrowScope;
  finding.notes.emplace_back(
      "The kernels run on different devices, and the scope of an atomic holds only its own.");
  finding.fix =
      advice("give both the scope of the system, as atomicAdd_system has", access.location);
}

// For a call that takes something away at once.
void explain_no_wait(Finding& finding, const StreamOperation& first,
                     const StreamOperation& second) {
  finding.notes.push_back(fmt::format("{} doesn't wait for {}.", second.call, phrase_for(first)));
  finding.fix = advice("synchronize with that work first", second.call_line());
}

// `first` was submitted before `second`.
Finding between_operations(const Conflict::Access& first, const Conflict::Access& second,
                           const Conflict& conflict, const report::Sources& files) {
  const machine::Subject& subject = conflict.subject;
  const StreamOperation &earlier = first.operation.value(), &later = second.operation.value();
  const MemoryName memory(subject, {later.launch, earlier.launch}, files);
  Finding finding = race_on(memory.element(), name_of(earlier), name_of(later));
  add_access(finding, second);
  add_access(finding, first);
  if (later.starts_beside(earlier)) {
    explain_early_launch(finding, earlier, later, second.location);
  } else if (conflict.with_parent) {
    explain_parent(finding, first, later);
  } else if (later.is_from_kernel) {
    explain_children(finding, later);
  } else if (conflict.lacks_system_scope) {
    explain_system_scope(finding, second);
  } else if (later.kind == StreamOperation::Kind::kFree &&
             subject.allocation->kind != memory::Allocation::Kind::kDevice) {
    explain_no_wait(finding, earlier, later);
  } else {
    explain_streams(finding, earlier, later);
  }
  return finding;
}

void explain_host_flag(Finding& finding, const Conflict& conflict) {
  const std::string kernel = name_of(conflict.first.operation.value());
  if (conflict.follows_flag) {
    finding.notes.push_back(fmt::format(
        "The host had read a flag that {} set, but no release at the scope of the system lies "
        "between this access and that flag.",
        kernel));
    finding.fix = advice(
        "call __threadfence_system() after this access, and set the flag only "
        "once every thread that it speaks for has done so",
        conflict.first.location);
    return;
  }
  finding.notes.push_back(fmt::format(
      "The host set a flag that {} read, but this access does not follow an acquire of a flag "
      "that was set after the host's.",
      kernel));
  finding.fix = advice(
      "set the flag after the host's access, and call __threadfence_system() "
      "between the kernel's wait for it and this access",
      conflict.first.location);
}

Finding with_host(const Conflict& conflict, const report::Sources& files) {
  const StreamOperation& operation = conflict.first.operation.value();
  const Location& host = conflict.second.location;
  const MemoryName memory(conflict.subject, {operation.launch}, files);
  Finding finding = race_on(memory.element(), "the host", name_of(operation));
  const std::string work = phrase_for(operation);
  finding.notes.push_back(fmt::format("The host had not waited for {}.", work));
  finding.fix = advice(
      fmt::format("synchronize with the stream, or with an event recorded after {}, before {}",
                  work, host.line == 0 ? "this access" : fmt::format("line {}", host.line)),
      host);
  if ((conflict.follows_flag || conflict.precedes_flag) && !operation.has_wait_list &&
      operation.launch != nullptr) {
    explain_host_flag(finding, conflict);
  }
  finding.locations.push_back(describe_access(conflict.second));
  add_access(finding, conflict.first);
  return finding;
}

// Where only a hash saw the change, the host's line is not known.
Finding on_pageable_memory(const Conflict& conflict) {
  const Conflict::Access& transfer = conflict.first;
  Finding finding = race_on("host memory,", "the host", name_of(transfer.operation.value()));
  Location call = describe_access(transfer);
  call.text += ", at some time until it ends";
  const bool is_source = transfer.action == Conflict::Access::Action::kRead;
  finding.notes = {fmt::format("The host {} or freed the memory before it had waited for the {}.",
                               is_source ? "changed" : "used", is_source ? "write" : "transfer")};
  finding.fix = advice(fmt::format("pass CL_TRUE to make the {} block, or wait for its event",
                                   is_source ? "write" : "transfer"),
                       call);
  finding.locations.push_back(std::move(call));
  if (!conflict.second.location.file.empty()) {
    finding.locations.push_back(describe_access(conflict.second));
  }
  return finding;
}

}  // namespace

Finding describe_stream_race(const Conflict& conflict, const report::Sources& files) {
  const Conflict::Access &first = conflict.first, &second = conflict.second;
  const machine::Subject& subject = conflict.subject;
  if (second.by_host())
    return subject.allocation == nullptr ? on_pageable_memory(conflict)
                                         : with_host(conflict, files);
  // Work may run in another order than it was submitted in.
  const bool ran_in_order = first.operation.value().serial < second.operation.value().serial;
  return between_operations(ran_in_order ? first : second, ran_in_order ? second : first, conflict,
                            files);
}

Finding stray_host_access(const memory::Allocation& allocation, Location host, bool host_writes,
                          u64 offset) {
  const MemoryName memory(machine::Subject::in(allocation, static_cast<s64>(offset), 0), {}, {});
  const Location access = describe_access(check::access_by_host(std::move(host), host_writes));
  return {.kind = report::Kind::kOutOfBounds,
          .message = "the host can't reach " + memory.element() + ", which is on the device",
          .locations = {access},
          .fix = advice("copy it with cudaMemcpy, or allocate it with cudaMallocManaged", access)};
}

}  // namespace gridlock::wording
