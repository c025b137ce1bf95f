#include "model/reference.h"

#include <algorithm>
#include <utility>

namespace gridlock::model {

using isa::lanes_of;
using isa::Scope;
using isa::Site;

namespace {

// Each block's shared memory has addresses of its own.
u64 window_of(const machine::Block* owner) {
  return owner != nullptr ? u64{owner->id + 1} << 48 : 0;
}

}  // namespace

void Reference::Set::add(Id id) {
  words_.resize(std::max<std::size_t>(words_.size(), id / 64 + 1));
  words_[id / 64] |= u64{1} << id % 64;
}

void Reference::Set::add(const Set& other) {
  words_.resize(std::max(words_.size(), other.words_.size()));
  for (std::size_t i = 0; i < other.words_.size(); ++i) words_[i] |= other.words_[i];
}

bool Reference::in_each_others_scope(const Event& a, const Event& b) {
  const Scope narrowest = std::min(a.site->scope, b.site->scope);
  if (narrowest == Scope::kBlock) return a.place.block == b.place.block;
  return narrowest != Scope::kCluster || a.cluster == b.cluster;
}

bool Reference::overlap(const Event& a, const Event& b) {
  return a.address < b.address + b.size && b.address < a.address + a.size;
}

bool Reference::morally_strong(const Event& a, const Event& b) {
  return a.site->strong() && b.site->strong() && a.site->proxy == b.site->proxy &&
         in_each_others_scope(a, b) && a.address == b.address && a.size == b.size;
}

// The runner may start a launch again.
void Reference::on_block_start(const machine::Block& block) {
  if (block.id == 0) *this = {};
}

Reference::Thread& Reference::thread_of(const machine::Warp& warp, u32 lane) {
  return threads_[{warp.block->id, warp.index * isa::kWarpSize + lane}];
}

// Edges only ever lead to the newest event, so this keeps every set transitively closed.
void Reference::add_edge(Id from, Id to) {
  if (events_[to].before.has(from)) return;
  events_[to].before.add(from);
  events_[to].before.add(events_[from].before);
}

Reference::Id Reference::add_event(const machine::Actor& actor, u32 lane) {
  const machine::Block& block = *actor.warp->block;
  const Id id = events_.size();
  events_.push_back({{actor.site_id, block.id, actor.warp->index * isa::kWarpSize + lane},
                     block.id / block.grid->cluster_blocks,
                     actor.site});
  if (const auto last = std::exchange(thread_of(*actor.warp, lane).last, id)) add_edge(*last, id);
  return id;
}

void Reference::arrive(const machine::Warp& warp, isa::LaneMask lanes, std::vector<Id>& arrivals) {
  for (const u32 lane : lanes_of(lanes)) {
    if (const auto last = thread_of(warp, lane).last) arrivals.push_back(*last);
  }
}

Reference::Id Reference::join(const std::vector<Id>& arrivals) {
  const Id id = events_.size();
  events_.emplace_back();
  for (const Id arrival : arrivals) add_edge(arrival, id);
  return id;
}

void Reference::leave(const machine::Warp& warp, isa::LaneMask lanes, Id barrier) {
  for (const u32 lane : lanes_of(lanes)) {
    std::optional<Id>& last = thread_of(warp, lane).last;
    last = !last || events_[barrier].before.has(*last) ? barrier : join({*last, barrier});
  }
}

void Reference::on_warp_sync(const machine::Actor& actor) {
  std::vector<Id> arrivals;
  arrive(*actor.warp, actor.lanes, arrivals);
  leave(*actor.warp, actor.lanes, join(arrivals));
}

void Reference::on_barrier(const machine::Block&, const machine::Barrier& barrier, bool whole) {
  if (!whole) return;  // it comes as a meeting
  std::vector<Id> arrivals;
  for (const auto& arrival : barrier.arrivals) arrive(*arrival.warp, arrival.lanes, arrivals);
  const Id opened = join(arrivals);
  for (const auto& arrival : barrier.arrivals) leave(*arrival.warp, arrival.lanes, opened);
}

void Reference::on_arrive(const machine::Actor& actor, const machine::BarrierId& meeting) {
  std::vector<Id>& arrivals = meetings_[{meeting.owner->id, meeting.address}].arrivals;
  if (actor.site->kind == Site::Kind::kBarrier || actor.site->releases())
    return arrive(*actor.warp, actor.lanes, arrivals);
  for (const u32 lane : lanes_of(actor.lanes)) {
    const Thread& thread = thread_of(*actor.warp, lane);
    arrivals.insert(arrivals.end(), thread.releases.begin(), thread.releases.end());
    // These come alone, without what came before them.
    const Id inits = join({});
    for (const Id init : thread.fenced_inits) events_[inits].before.add(init);
    arrivals.push_back(inits);
  }
}

void Reference::on_phase_end(const machine::BarrierId& meeting, bool forgets) {
  Phases& phases = meetings_[{meeting.owner->id, meeting.address}];
  phases.ended = join(std::exchange(phases.arrivals, {}));
  if (!forgets) phases.arrivals = {phases.ended};
}

void Reference::on_copies_committed(const machine::Actor& actor, isa::Async kind) {
  for (const u32 lane : lanes_of(actor.lanes)) {
    Thread& thread = thread_of(*actor.warp, lane);
    thread.groups[kind].push_back(std::exchange(thread.issued[kind], {}));
  }
}

void Reference::on_copies_awaited(const machine::Actor& actor, isa::Async kind, u32 left) {
  for (const u32 lane : lanes_of(actor.lanes)) {
    auto& groups = thread_of(*actor.warp, lane).groups[kind];
    for (; groups.size() > left; groups.erase(groups.begin()))
      leave(*actor.warp, isa::lane_bit(lane), join(groups.front()));
  }
}

void Reference::on_copies_attached(const machine::Actor& actor, isa::Async kind,
                                   std::span<const machine::BarrierId> barriers) {
  for (const u32 lane : lanes_of(actor.lanes)) {
    std::vector<Id>& issued = thread_of(*actor.warp, lane).issued[kind];
    for (const machine::BarrierId& barrier : barriers) {
      std::ranges::copy_if(
          issued, std::back_inserter(meetings_[{barrier.owner->id, barrier.address}].arrivals),
          [&](Id id) {
            return !events_[id].writes || events_[id].address >> 48 == barrier.owner->id + 1;
          });
    }
    if (kind == isa::Async::kBarrier) issued.clear();
  }
}

void Reference::on_wait(const machine::Actor& actor, const machine::BarrierId& meeting) {
  leave(*actor.warp, actor.lanes, meetings_[{meeting.owner->id, meeting.address}].ended);
}

void Reference::on_fence(const machine::Actor& actor) {
  for (const u32 lane : lanes_of(actor.lanes)) {
    Thread& thread = thread_of(*actor.warp, lane);
    const Id id = add_event(actor, lane);
    if (actor.site->kind == Site::Kind::kProxyFence) proxy_fences_.push_back(id);
    if (actor.site->initializes_barrier) {
      thread.fenced_inits = thread.barrier_inits;
      continue;
    }
    if (actor.site->acquires()) acquire(id, thread);
    if (actor.site->releases()) thread.releases.push_back(id);
  }
}

// One access for all the actor's lanes.
void Reference::issue(const machine::Actor& actor, u32 named_thread, u64 address, u32 size) {
  const machine::Block& block = *actor.warp->block;
  const Id id = join({});
  Event& event = events_[id];
  event = {{actor.site_id, block.id, named_thread},
           block.id / block.grid->cluster_blocks,
           actor.site,
           address,
           size,
           actor.site->kind != Site::Kind::kLoad};
  for (const u32 lane : lanes_of(actor.lanes)) {
    Thread& thread = thread_of(*actor.warp, lane);
    if (!thread.last) thread.last = join({});
    events_[id].issued_after.push_back(*thread.last);
    thread.issued[actor.site->async].push_back(id);
  }
  check_and_remember(id);
}

void Reference::on_bulk_access(const machine::BulkAccess& access) {
  const u64 start = window_of(access.owner) + access.allocation->address;
  const u32 named = access.warp->index * isa::kWarpSize + isa::first_lane(access.lanes);
  machine::Actor actor = access;
  for (u32 i = 0; i < access.warps; ++i, ++actor.warp) {
    for (u32 chunk = 0; chunk < 64 * access.pages.size(); ++chunk) {
      if ((access.pages[chunk / 64] >> chunk % 64 & 1) != 0)
        issue(actor, named, start + 16 * (64 * access.first_page + chunk), 16);
    }
  }
}

void Reference::on_access(const machine::Access& access) {
  const u64 window = window_of(access.owner);
  const Site& site = *access.site;
  access.for_each_lane_in_order([&](u32 lane) {
    const u64 address = window + access.allocation->address + access.offset(lane);
    if (site.async != isa::Async::kNone) {
      const u32 issuer = access.issuer == machine::Access::kOwnLanes ? lane : access.issuer;
      machine::Actor actor = access;
      actor.lanes = isa::lane_bit(issuer);
      return issue(actor, access.warp->index * isa::kWarpSize + issuer, address, access.size);
    }
    // What an mbarrier orders comes in other events. As an access it only must follow the init.
    if (site.kind == Site::Kind::kArrive || site.kind == Site::Kind::kWait) {
      const Id id = add_event(access, lane);
      events_[id].address = address;
      events_[id].size = access.size;
      return check_and_remember(id);
    }
    for (u32 at = 0; at < access.size; at += access.site->element_size) {
      Event& event = events_[add_event(access, lane)];
      event.address = address + at;
      event.size = access.site->element_size;
      event.writes = isa::has_lane(access.writes, lane);
      access_element(events_.size() - 1, thread_of(*access.warp, lane));
    }
  });
}

void Reference::access_element(Id id, Thread& thread) {
  Event& event = events_[id];
  const Site& site = *event.site;
  std::vector<Id>& history = accesses_[event.address / 16];
  if (site.kind != Site::Kind::kStore) observe(id, history);
  if (site.reads_strongly()) {
    thread.strong_reads.push_back(id);
    if (site.acquires()) acquire(id, thread);
  }
  if (event.writes && site.strong()) {
    if (site.releases()) thread.releases.push_back(id);
    for (const Id release : thread.releases) {
      const bool is_fence = events_[release].size == 0;
      if (is_fence || events_[release].address == event.address) event.releases.push_back(release);
    }
  }
  if (site.initializes_barrier) thread.barrier_inits.push_back(id);
  check_and_remember(id);
}

void Reference::check_and_remember(Id id) {
  Event& event = events_[id];
  std::vector<Id>& history = accesses_[event.address / 16];
  for (const Id earlier : history) {
    const Event& other = events_[earlier];
    if (!overlap(other, event) || (!other.writes && !event.writes) || morally_strong(other, event))
      continue;
    const bool crosses_proxies = other.writes && other.site->proxy == isa::Proxy::kGeneric &&
                                 event.site->proxy != isa::Proxy::kGeneric;
    if (!precedes(earlier, id) || (crosses_proxies && !is_fenced(earlier, id))) {
      races_.push_back({other.place, event.place});
    } else if (!event.issued_after.empty()) {
      event.before.add(earlier);  // so whoever sees an asynchronous access end follows this too
    }
  }
  history.push_back(id);
}

bool Reference::is_fenced(Id write, Id access) const {
  const bool in_shared = events_[access].address >> 48 != 0;
  return std::ranges::any_of(proxy_fences_, [&](Id fence) {
    const Site& site = *events_[fence].site;
    return site.proxy == events_[access].site->proxy &&
           site.space != (in_shared ? ptx::Space::kGlobal : ptx::Space::kShared) &&
           precedes(write, fence) && precedes(fence, access);
  });
}

// A read observes the write that it takes its value from, and all that this one observed.
void Reference::observe(Id read, const std::vector<Id>& history) {
  Event& event = events_[read];
  const auto source = std::find_if(history.rbegin(), history.rend(), [&](Id earlier) {
    return events_[earlier].writes && overlap(events_[earlier], event);
  });
  if (source == history.rend() || !morally_strong(events_[*source], event)) return;
  event.observed = events_[*source].observed;
  event.observed.push_back(*source);
  if (!event.site->reads_strongly()) return;  // a `red` is a link in the chain, but is no read
  for (const Id write : event.observed) events_[write].observers.push_back(read);
}

// A fence ends an acquire pattern for all of the thread's strong reads, and a read ends one for
// those of its own location.
void Reference::acquire(Id id, const Thread& thread) {
  const Event& last = events_[id];
  for (const Id read : thread.strong_reads) {
    if (last.size != 0 && events_[read].address != last.address) continue;
    for (const Id write : events_[read].observed) {
      for (const Id release : events_[write].releases) {
        if (in_each_others_scope(events_[release], last)) add_edge(release, id);
      }
    }
  }
}

// A write also precedes whatever follows a read that observed it.
bool Reference::precedes(Id earlier, Id later) const {
  if (const std::vector<Id>& issuers = events_[later].issued_after; !issuers.empty()) {
    return std::ranges::all_of(issuers,
                               [&](Id last) { return last == earlier || precedes(earlier, last); });
  }
  const Set& before = events_[later].before;
  return before.has(earlier) ||
         std::ranges::any_of(events_[earlier].observers, [&](Id read) { return before.has(read); });
}

}  // namespace gridlock::model
