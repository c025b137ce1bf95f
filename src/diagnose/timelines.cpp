#include "diagnose/timelines.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <deque>

#include "diagnose/watches.h"

namespace gridlock::diagnose {
namespace {

using isa::Site;
using machine::Actor;
using Step = report::Timeline::Step;

constexpr std::size_t kMaxSteps = 8;

// Keeps the first thread's sites from its access on, and the second's up to its access.
class Tracer final : public machine::Observer {
 public:
  explicit Tracer(const check::Race& race) : race_(race), places_{race.first, race.second} {}
  const std::deque<std::uint32_t>& sites(std::size_t thread) const { return sites_[thread]; }
  std::uint32_t sm(std::size_t thread) const { return sms_[thread]; }

  void on_block_start(const machine::Block& block) override {
    if (block.id == 0) sites_ = {};  // the launch may start again
    for (std::size_t thread = 0; thread < 2; ++thread) {
      if (block.id == places_[thread].block) sms_[thread] = block.sm;
    }
  }
  void on_access(const machine::Access& access) override {
    if (access.site->strong()) add(access);
    if (is_racing(access, race_.first)) sites_[0] = {access.site_id};
    if (sites_[0].empty() || !is_racing(access, race_.second)) return;
    add(1, access.site_id);
    stop_run();
  }
  void on_fence(const Actor& actor) override { add(actor); }
  void on_warp_sync(const Actor& actor) override { add(actor); }
  void on_arrive(const Actor& actor, const machine::BarrierId&) override { add(actor); }
  void on_wait(const Actor& actor, const machine::BarrierId&) override { add(actor); }
  void on_barrier(const machine::Block& block, const machine::Barrier& barrier, bool) override {
    for (const machine::Barrier::Arrival& arrival : barrier.arrivals) {
      const std::uint32_t site = block.grid->first_site + block.grid->program->ops[arrival.pc].site;
      add({arrival.warp, arrival.lanes, nullptr, site});
    }
  }

 private:
  static bool includes(const Actor& actor, const machine::Place& place) {
    return actor.warp->block->id == place.block &&
           actor.warp->index == place.thread / isa::kWarpSize &&
           isa::has_lane(actor.lanes, place.thread % isa::kWarpSize);
  }

  bool is_racing(const machine::Access& access, const machine::Place& place) const {
    return access.site_id == place.site && includes(access, place) &&
           touches(access, place.thread % isa::kWarpSize, race_.subject);
  }

  void add(const Actor& actor) {
    if (includes(actor, places_[0]) && !sites_[0].empty() && sites_[0].size() < kMaxSteps) {
      add(0, actor.site_id);
    }
    if (includes(actor, places_[1])) add(1, actor.site_id);
  }

  void add(std::size_t thread, std::uint32_t site) {
    std::deque<std::uint32_t>& sites = sites_[thread];
    if (sites.empty() || sites.back() != site) sites.push_back(site);
    if (sites.size() > kMaxSteps) sites.pop_front();
  }

  const check::Race& race_;
  std::array<machine::Place, 2> places_;
  std::array<std::deque<std::uint32_t>, 2> sites_;
  std::array<std::uint32_t, 2> sms_{};
};

const char* action_of(const Site& site) {
  switch (site.kind) {
    case Site::Kind::kLoad:
      return "read";
    case Site::Kind::kAtomic:
      return "atomic";
    case Site::Kind::kFence:
    case Site::Kind::kProxyFence:
      return "fence";
    case Site::Kind::kBarrier:
      return "barrier";
    case Site::Kind::kWarpSync:
      return "warp sync";
    case Site::Kind::kArrive:
      return "arrive";
    case Site::Kind::kWait:
      return "wait";
    default:
      return "write";
  }
}

// What precedes the signal goes on the first thread's line, and all else on the second's.
void add_missing_step(std::vector<report::Timeline>& timelines, const Remedy& remedy) {
  using Kind = Remedy::Kind;
  const bool on_first = remedy.before_signal || remedy.kind == Kind::kFenceBefore ||
                        remedy.kind == Kind::kAsyncWaitBefore || remedy.kind == Kind::kAtomicStore;
  std::vector<Step>& steps = timelines[on_first ? 0 : 1].steps;
  const auto on_line = [&](const Step& step) { return step.line == remedy.line.line; };
  auto at = on_first ? std::find_if(steps.begin() + 1, steps.end(), on_line) : steps.end() - 1;
  if (const auto last = std::find_if(steps.rbegin() + 1, steps.rend(), on_line);
      !on_first && last != steps.rend()) {
    at = last.base();
  }
  const char* const action = remedy.kind == Kind::kBarrierBefore     ? "barrier"
                             : remedy.kind == Kind::kWarpSyncBefore  ? "warp sync"
                             : remedy.kind == Kind::kAsyncWaitBefore ? "wait"
                             : remedy.kind == Kind::kWiderScope      ? "wider scope"
                             : remedy.kind == Kind::kAtomicStore     ? "atomic"
                                                                     : "fence";
  steps.insert(at, {action, remedy.line.file, remedy.line.line, false, true});
}

}  // namespace

void trace_race(Runner& runner, const Narrator& narrator, const Diagnosis& diagnosis,
                report::Finding& finding) {
  const Symptom& symptom = narrator.symptom();
  const check::Race& race = symptom.races[0];
  Tracer tracer(race);
  std::array<std::deque<std::uint32_t>, 2> sites = {{{race.first.site}, {race.second.site}}};
  const Plan plan{.schedule = symptom.schedule, .may_stand = false, .tracer = &tracer};
  if (runner.attempt(plan).status == Trial::Status::kAnswered) {
    sites = {tracer.sites(0), tracer.sites(1)};
    // Only between blocks can it matter whether they share an L1. The later access comes first.
    for (std::size_t i = 0; i < 2 && race.distance == check::Race::Distance::kGrid; ++i) {
      finding.locations[i].text +=
          fmt::format(", on {} {}", narrator.say("SM", "compute unit"), tracer.sm(1 - i));
    }
  }
  std::vector<report::Timeline> timelines{{narrator.who(race.first)}, {narrator.who(race.second)}};
  for (std::size_t thread = 0; thread < 2; ++thread) {
    for (const std::uint32_t id : sites[thread]) {
      const Site& site = symptom.run->site(id);
      SourceLine line = line_of(site);
      timelines[thread].steps.push_back({action_of(site), std::move(line.file), line.line});
    }
  }
  timelines[0].steps.front().involved = timelines[1].steps.back().involved = true;
  for (const Remedy& remedy : diagnosis.remedies) add_missing_step(timelines, remedy);
  finding.timelines = std::move(timelines);
}

}  // namespace gridlock::diagnose
