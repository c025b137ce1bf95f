#include "device/findings.h"

#include "report/language.h"

namespace gridlock::device {

check::StreamOperation operation_of(const Work& work) {
  using Kind = check::StreamOperation::Kind;
  const Command& command = work.command;
  const auto* const launch = work.as<KernelLaunch>();
  return {.kind = launch != nullptr                                           ? Kind::kLaunch
                  : work.as<Claim>() != nullptr                               ? Kind::kAllocate
                  : work.as<Free>() != nullptr || work.as<Unmap>() != nullptr ? Kind::kFree
                                                                              : Kind::kTransfer,
          .serial = work.serial,
          .stream = work.stream,
          .overlapped_serial = work.overlapped_serial,
          .was_postponed = work.was_postponed,
          .returns_early = command.returns_early,
          .launch = launch != nullptr ? &launch->launch : nullptr,
          .call = command.call,
          .called_at = &command.called_at,
          .has_wait_list = report::rules_of(command.language).commands_have_wait_lists,
          .is_graph_node = command.is_graph_node};
}

bool ConflictRecorder::is_suppressed(const check::Conflict& conflict) {
  const report::Finding finding = wording::describe_stream_race(conflict, files_);
  return report::first_covering(recorder_.candidates(finding), finding.cause) != nullptr;
}

void ConflictRecorder::report(const check::Conflict& conflict) {
  recorder_.finding(wording::describe_stream_race(conflict, files_));
}

}  // namespace gridlock::device
