#include <fmt/core.h>

#include "wording/narrator.h"

namespace gridlock::wording {
namespace {

using machine::Fault;

report::Finding describe_group_copy(const Narrator& narrator, const Fault& fault) {
  const bool all_call = fault.kind == Fault::Kind::kArgumentsDiffer;
  report::Finding finding =
      narrator.finding(all_call ? "group copy or wait with different arguments"
                                : "group copy or wait that only some work-items reach");
  finding.locations = {narrator.at(fault.at, "barrier", "reached by " + narrator.who(fault.at))};
  if (fault.other) {
    finding.locations.push_back(
        narrator.at(*fault.other, "barrier",
                    fmt::format("{} {}", narrator.who(*fault.other),
                                all_call ? "passes other arguments" : "is here instead")));
  }
  finding.notes.emplace_back(
      "All work-items of a work-group must make the same call of async_work_group_copy, "
      "async_work_group_strided_copy or wait_group_events, with the same arguments.");
  finding.fix =
      advice(all_call ? "pass the whole group's range, the same from every work-item"
                      : "move the call out of the branch, to where all work-items reach it",
             finding.locations[0]);
  return finding;
}

std::string why_it_is_wrong(const Narrator& narrator, const Fault& fault, bool is_skipped) {
  if (narrator.opencl())
    return "All work-items of a work-group must reach the same barrier, with the same flags.";
  if (fault.kind == Fault::Kind::kWarpSplit) {
    return fmt::format("All lanes of a warp must reach the same {}; anything else is undefined.",
                       narrator.barrier());
  }
  if (fault.kind == Fault::Kind::kBarrierSkipped) {
    return "It opens only when the threads that skip it have exited, so it does not hold them "
           "back. "
           "On tesla, where a barrier also waits for exited warps, it hangs.";
  }
  return is_skipped
             ? "A GPU counts the threads that arrive, from whatever line. Those that skip "
               "this barrier open it from their next one, and are a barrier ahead from then on."
             : "Today's GPUs pair these barriers, but CUDA doesn't promise it, and it hangs "
               "as soon as one side has a barrier more.";
}

report::Fix describe_barrier_fix(const Narrator& narrator, const Remedy& remedy,
                                 const Location& barrier) {
  const Location& at = remedy.location;
  report::Fix fix{"", barrier.file, barrier.line, true};
  if (remedy.kind != Remedy::Kind::kWarpSyncInstead) {
    fix.text = fmt::format(
        "move the barrier out of the branch {}, so that all {}s reach it",
        at.file == barrier.file ? fmt::format("on line {}", at.line) : "at " + file_and_line(at),
        narrator.thread());
    return fix;
  }
  fix.text = fmt::format("replace the barrier with {}, since no data passes between warps there",
                         narrator.terms().warp_sync);
  if (narrator.sources().line(at.file, at.line).value_or("").find(narrator.barrier()) !=
      std::string::npos) {
    fix.edits = {{report::Edit::Action::kReplace, at.file, at.line, at.column,
                  std::string(narrator.terms().warp_sync), std::string(narrator.barrier())}};
  }
  return fix;
}

}  // namespace

report::Finding describe_divergence(const Narrator& narrator, const Fault& fault,
                                    const std::vector<Remedy>& remedies) {
  const Symptom& symptom = narrator.symptom();
  if (symptom.site(fault.at).group_copy || (fault.other && symptom.site(*fault.other).group_copy))
    return describe_group_copy(narrator, fault);
  // If a fix for one of two barriers is enough, the threads at the other have skipped that one.
  const bool is_skipped = fault.kind == Fault::Kind::kBarrierSkipped || !remedies.empty();
  report::Finding finding = narrator.finding(
      fault.kind == Fault::Kind::kWarpSplit && !narrator.opencl() ? "warp split over a barrier"
      : is_skipped ? fmt::format("barrier that some {}s skip", narrator.thread())
                   : "barrier met from different lines");
  finding.locations = {narrator.at(fault.at, "barrier", "reached by " + narrator.who(fault.at))};
  if (fault.other) {
    const bool waits = symptom.site(*fault.other).kind == isa::Site::Kind::kBarrier;
    finding.locations.push_back(
        narrator.at(*fault.other, waits ? "barrier" : "write",
                    fmt::format("{} {}", narrator.who(*fault.other),
                                waits ? "waits here instead" : "went on to here, and exited")));
  } else if (fault.skipped_by) {
    machine::Place other = fault.at;
    other.thread = *fault.skipped_by;
    finding.locations[0].text += "; skipped by " + narrator.who(other);
  }
  finding.notes.push_back(why_it_is_wrong(narrator, fault, is_skipped));
  finding.fix = !remedies.empty()
                    ? describe_barrier_fix(narrator, remedies[0], finding.locations[0])
                    : advice(fmt::format("move the barrier out of the branch, or give its loop the "
                                         "same number of rounds in all {}s",
                                         narrator.thread()),
                             finding.locations[0]);
  return finding;
}

}  // namespace gridlock::wording
