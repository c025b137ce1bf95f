#include "diagnose/trace.h"

#include "diagnose/watches.h"

namespace gridlock::diagnose {
namespace {

using machine::Actor;

constexpr std::size_t kMaxSteps = 8;
// The replay takes the same path, unless the host has changed what the launch polls.
constexpr u64 kSpareWork = 1 << 20;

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
  void on_bulk_access(const machine::BulkAccess& access) override {
    const auto is_racing = [&](const machine::Place& place) {
      return access.site_id == place.site && includes(access, place);
    };
    if (is_racing(race_.first) && sites_[0].empty()) sites_[0] = {access.site_id};
    if (sites_[0].empty() || !is_racing(race_.second) || work_done() < race_.seen_at) return;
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

}  // namespace

Trace trace_race(Runner& runner, const Symptom& symptom) {
  const check::Race& race = symptom.races[0];
  Tracer tracer(race);
  const Plan plan{.schedule = symptom.schedule,
                  .may_stand = false,
                  .tracer = &tracer,
                  .work_limit = race.seen_at + kSpareWork};
  if (runner.attempt(plan).status != Trial::Status::kAnswered)
    return {.sites = {{{race.first.site}, {race.second.site}}}};
  return {{tracer.sites(0), tracer.sites(1)}, std::array{tracer.sm(0), tracer.sm(1)}};
}

}  // namespace gridlock::diagnose
