#include "diagnose/signal_watch.h"

#include <algorithm>

namespace gridlock::diagnose {
namespace {

constexpr std::size_t kMostWords = 1 << 16;

bool is_in_loop(const machine::Run& run, u32 site) {
  const machine::Grid& grid = run.grid_of_site(site);
  const isa::Program& program = *grid.program;
  return std::ranges::any_of(program.loops, [&](const isa::Loop& loop) {
    return std::any_of(
        &program.ops[loop.begin], program.ops.data() + loop.end, [&](const isa::Op& op) {
          return op.control == isa::Control::kStrong && grid.first_site + op.site == site;
        });
  });
}

}  // namespace

void SignalWatch::add(const machine::Access& access) {
  const isa::Site& site = *access.site;
  const u32 block = access.warp->block->id;
  const bool is_first = block == race_->first.block;
  if (access.is_global() && counts(site)) {
    const u64 address = access.allocation->address + access.offset(isa::first_lane(access.lanes));
    std::optional<u64>& only = counters_.try_emplace(access.site_id, address).first->second;
    if (only != address) only.reset();
  }
  if (!access.is_global() || !site.may_synchronize() || words_.size() >= kMostWords ||
      race_->first.block == race_->second.block || (!is_first && block != race_->second.block)) {
    return;
  }
  for (const u32 lane : isa::lanes_of(access.lanes)) {
    Word& word = words_[access.allocation->address + access.offset(lane)];
    if (is_first) {
      word.is_written |= site.writes_strongly();
      word.is_counted |= counts(site);
      continue;
    }
    word.is_counted_by_both |= counts(site);
    if (polls(site) || (site.may_wait() && site.kind == isa::Site::Kind::kAtomic && !word.wait))
      word.wait = access.site_id;
  }
}

Primitive SignalWatch::primitive(const machine::Run& run) const {
  const Word *polled = nullptr, *ticket = nullptr;
  u32 poll_site = 0, ticket_site = 0;
  for (const auto& [address, word] : words_) {
    if (!word.is_written || !word.wait) continue;
    const bool is_polled = polls(run.site(*word.wait));
    if (is_polled || word.is_counted) {
      (is_polled ? polled : ticket) = &word;
      (is_polled ? poll_site : ticket_site) = *word.wait;
    }
  }
  if (polled == nullptr) {
    const auto counter = counters_.find(ticket_site);
    if (ticket == nullptr || counter == counters_.end()) return Primitive::kNone;
    if (!is_in_loop(run, ticket_site)) return Primitive::kLastBlock;
    return counter->second ? Primitive::kNone
                           : Primitive::kClimb;  // one word in a loop is a queue's head
  }
  if (polled->is_counted && polled->is_counted_by_both) return Primitive::kGridBarrier;
  if (takes_lock(run.site(poll_site))) return Primitive::kMutex;
  if (ticket == nullptr) return Primitive::kSignal;
  // A ticket and a flag make a lock or a barrier. What a lock guards is updated in place.
  const bool updates = run.site(race_->first.site).facts->read_modify_write &&
                       run.site(race_->second.site).facts->read_modify_write;
  return updates ? Primitive::kMutex : Primitive::kGridBarrier;
}

}  // namespace gridlock::diagnose
