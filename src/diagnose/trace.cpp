#include "diagnose/trace.h"

#include <algorithm>
#include <concepts>
#include <deque>
#include <set>

#include "diagnose/signal_watch.h"
#include "diagnose/watches.h"

namespace gridlock::diagnose {
namespace {

using machine::Actor;

constexpr std::size_t kMaxSteps = 32;
constexpr std::size_t kMaxShown = 5;
// The replay takes the same path, unless the host has changed what the launch polls.
constexpr u64 kSpareWork = 1 << 20;

struct Step {
  u32 site;
  u64 word = 0;  // through which it may signal; 0 for a fence or a barrier
  bool operator==(const Step&) const = default;
};
using Steps = std::deque<Step>;

u64 word_at(const machine::Block* owner, u64 address) {
  return owner == nullptr ? address : ~(u64{owner->id} << 32 | address);
}

// Keeps the first thread's steps from its access on, and the second's up to its access.
class Tracer final : public machine::Observer {
 public:
  explicit Tracer(const check::Race& race)
      : race_(race), places_{race.first, race.second}, signals_(race) {}
  const Steps& steps(std::size_t thread) const { return steps_[thread]; }
  u32 sm(std::size_t thread) const { return sms_[thread]; }
  const SignalWatch& signals() const { return signals_; }

  void on_block_start(const machine::Block& block) override {
    if (block.id == 0) {  // the launch may start again
      steps_ = {};
      signals_ = SignalWatch(race_);
    }
    for (std::size_t thread = 0; thread < 2; ++thread) {
      if (block.id == places_[thread].block) sms_[thread] = block.sm;
    }
  }
  void on_access(const machine::Access& access) override {
    signals_.add(access);
    if (access.site->strong()) {
      add(access, [&](u32 lane) {
        return word_at(access.owner, access.allocation->address + access.offset(lane));
      });
    }
    if (is_racing(access, race_.first)) steps_[0] = {{access.site_id}};
    if (!steps_[0].empty() && is_racing(access, race_.second)) end_at(access.site_id);
  }
  void on_bulk_access(const machine::BulkAccess& access) override {
    const auto is_racing = [&](const machine::Place& place) {
      return access.site_id == place.site && includes(access, place);
    };
    if (is_racing(race_.first) && steps_[0].empty()) steps_[0] = {{access.site_id}};
    if (!steps_[0].empty() && is_racing(race_.second) && work_done() >= race_.seen_at)
      end_at(access.site_id);
  }
  void on_fence(const Actor& actor) override { add(actor, 0); }
  void on_warp_sync(const Actor& actor) override { add(actor, 0); }
  void on_arrive(const Actor& actor, const machine::BarrierId& at) override {
    add(actor, word_at(at.owner, at.address));
  }
  void on_wait(const Actor& actor, const machine::BarrierId& at) override {
    add(actor, word_at(at.owner, at.address));
  }
  void on_barrier(const machine::Block& block, const machine::Barrier& barrier, bool) override {
    for (const machine::Barrier::Arrival& arrival : barrier.arrivals) {
      const u32 site = block.grid->first_site + block.grid->program->ops[arrival.pc].site;
      add({arrival.warp, arrival.lanes, nullptr, site}, 0);
    }
  }

 private:
  bool is_racing(const machine::Access& access, const machine::Place& place) const {
    return access.site_id == place.site && includes(access, place) &&
           touches(access, place.thread % isa::kWarpSize, race_.subject);
  }

  void end_at(u32 site) {
    if (!steps_[1].empty() && steps_[1].back().site == site) steps_[1].pop_back();
    steps_[1].push_back({site});
    stop_run();
  }

  void add(const Actor& actor, u64 word) {
    add(actor, [=](u32) { return word; });
  }
  void add(const Actor& actor, const std::invocable<u32> auto& word_of) {
    for (std::size_t thread = 0; thread < 2; ++thread) {
      Steps& steps = steps_[thread];
      if (!includes(actor, places_[thread])) continue;
      if (thread == 0 && (steps.empty() || steps.size() == kMaxSteps)) continue;
      const Step step{actor.site_id, word_of(places_[thread].thread % isa::kWarpSize)};
      if (steps.empty() || steps.back() != step) steps.push_back(step);
      if (steps.size() > kMaxSteps) steps.pop_front();
    }
  }

  const check::Race& race_;
  std::array<machine::Place, 2> places_;
  SignalWatch signals_;
  std::array<Steps, 2> steps_;
  std::array<u32, 2> sms_{};
};

// `steps` lead away from the racing access, which is their first. With no signal, one barrier
// matters between blocks, since it hands the work to a leader or is taken to span the grid.
std::vector<u32> steps_that_matter(const Steps& steps, const Steps& others, const Symptom& symptom,
                                   const Remedies& remedies) {
  const auto signal = std::ranges::find_if(steps, [&](const Step& step) {
    return step.word != 0 && std::ranges::count(others, step.word, &Step::word) != 0;
  });
  const bool spans_blocks = symptom.reach() == check::Race::Distance::kGrid;
  std::vector<u32> kept{steps.front().site};
  std::set<SourceLine> lines;
  for (auto step = steps.begin() + 1; step != steps.end() && kept.size() < kMaxShown; ++step) {
    const SourceLine line = line_of(symptom.run->site(step->site));
    const bool orders = step->word == 0 &&
                        (signal != steps.end() ? step < signal : spans_blocks && kept.size() == 1);
    const bool is_mended = std::ranges::count(remedies, line, &Remedy::line) != 0 &&
                           line != line_of(symptom.run->site(kept[0]));
    const bool is_new = lines.insert(line).second;
    if (step == signal || ((orders || is_mended) && is_new)) kept.push_back(step->site);
  }
  return kept;
}

}  // namespace

Trace trace_race(Runner& runner, const Symptom& symptom, const Remedies& remedies) {
  const check::Race& race = symptom.races[0];
  Tracer tracer(race);
  const Plan plan{.schedule = symptom.schedule,
                  .may_stand = false,
                  .tracer = &tracer,
                  .work_limit = race.seen_at + kSpareWork};
  const Trial trial = runner.attempt(plan);
  if (trial.status != Trial::Status::kAnswered)
    return {.sites = {{{race.first.site}, {race.second.site}}}};
  const Steps &first = tracer.steps(0), second(tracer.steps(1).rbegin(), tracer.steps(1).rend());
  Trace trace{{steps_that_matter(first, second, symptom, remedies),
               steps_that_matter(second, first, symptom, remedies)},
              std::array{tracer.sm(0), tracer.sm(1)},
              tracer.signals().primitive(*trial.run)};
  std::ranges::reverse(trace.sites[1]);
  return trace;
}

}  // namespace gridlock::diagnose
