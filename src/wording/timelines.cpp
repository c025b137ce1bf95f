#include <algorithm>

#include "wording/narrator.h"

namespace gridlock::wording {
namespace {

using isa::Site;
using Step = report::Timeline::Step;

const char* action_of(const Site& site) {
  switch (site.kind) {
    case Site::Kind::kLoad:
      return "read";
    case Site::Kind::kAtomic:
      return "atomic";
    case Site::Kind::kFence:
    case Site::Kind::kProxyFence:
    case Site::Kind::kProductFence:
      return "fence";
    case Site::Kind::kBarrier:
      return "barrier";
    case Site::Kind::kWarpSync:
      return "warp sync";
    case Site::Kind::kArrive:
      return "arrive";
    case Site::Kind::kWait:
      return "wait";
    case Site::Kind::kRegisterProbe:
      return site.async == isa::Async::kProduct ? "wgmma" : "use";
    default:
      return "write";
  }
}

// What precedes the signal goes on the first thread's line, and all else on the second's.
void add_missing_step(std::vector<report::Timeline>& timelines, const Remedy& remedy) {
  using Kind = Remedy::Kind;
  if (remedy.kind == Kind::kHoldArrival || remedy.is_for_skippers()) return;
  const bool waits = remedy.kind == Kind::kAsyncWaitBefore ||
                     remedy.kind == Kind::kBulkWaitBefore ||
                     remedy.kind == Kind::kProductWaitBefore;
  const bool on_first = remedy.before_signal || waits || remedy.kind == Kind::kFenceBefore ||
                        remedy.kind == Kind::kProxyFenceAfter ||
                        remedy.kind == Kind::kArriveAfter || remedy.kind == Kind::kAtomicStore;
  std::vector<Step>& steps = timelines[on_first ? 0 : 1].steps;
  const auto on_line = [&](const Step& step) { return step.line == remedy.line.line; };
  auto at = on_first ? std::find_if(steps.begin() + 1, steps.end(), on_line) : steps.end() - 1;
  if (const auto last = std::find_if(steps.rbegin() + 1, steps.rend(), on_line);
      !on_first && last != steps.rend()) {
    at = last.base();
  }
  const char* const action =
      remedy.kind == Kind::kBarrierBefore || remedy.kind == Kind::kClusterBarrierBefore ? "barrier"
      : remedy.kind == Kind::kWarpSyncBefore ? "warp sync"
      : waits                                ? "wait"
      : remedy.kind == Kind::kArriveAfter    ? "arrive"
      : remedy.kind == Kind::kWiderScope     ? "wider scope"
      : remedy.kind == Kind::kAtomicStore    ? "atomic"
                                             : "fence";
  steps.insert(at, {action, remedy.line.file, remedy.line.line, false, true});
}

}  // namespace

std::vector<report::Timeline> describe_trace(const Narrator& narrator, const diagnose::Trace& trace,
                                             const std::vector<Remedy>& remedies) {
  const Symptom& symptom = narrator.symptom();
  const check::Race& race = symptom.races[0];
  std::vector<report::Timeline> timelines{{narrator.who(race.first)}, {narrator.who(race.second)}};
  for (std::size_t thread = 0; thread < 2; ++thread) {
    for (const std::uint32_t id : trace.sites[thread]) {
      const Site& site = symptom.run->site(id);
      diagnose::SourceLine line = diagnose::line_of(site);
      timelines[thread].steps.push_back({action_of(site), std::move(line.file), line.line});
    }
  }
  timelines[0].steps.front().involved = timelines[1].steps.back().involved = true;
  for (const Remedy& remedy : remedies) add_missing_step(timelines, remedy);
  return timelines;
}

}  // namespace gridlock::wording
