#include "device/work_queue.h"

#include <algorithm>
#include <utility>

namespace gridlock::device {

Event WorkQueue::push(const Stream& stream, Command command, const Clock& after) {
  Event work = std::make_shared<Work>();
  work->serial = next_serial_++;
  work->stream = stream.id;
  work->command = std::move(command);
  work->clock = horizon(stream);
  join(work->clock, after);
  work->clock.raise(stream.id, work->serial);
  in_flight_.emplace_hint(in_flight_.end(), work->serial, work.get());
  shorten(work->clock);
  while (!lowest_floors_.empty() && lowest_floors_.back()->clock.floor() >= work->clock.floor())
    lowest_floors_.pop_back();
  lowest_floors_.push_back(work);

  StreamQueue& queued = streams_[stream.id];
  const auto* const launch = work->as<KernelLaunch>();
  const auto* const before = queued.work.empty() ? nullptr : queued.work.back()->as<KernelLaunch>();
  if (launch != nullptr && launch->starts_early && before != nullptr && before->signals_next) {
    work->overlapped = queued.work.back();
    work->overlapped_serial = work->overlapped->serial;
  }
  queued.work.push_back(work);
  pending_.push_back(work);
  pending_streams_[stream.id] = &queued;
  return work;
}

void WorkQueue::mark_ended(Work& work) {
  work.status.has_ended = true;
  work.overlapped = nullptr;
  StreamQueue& queued = streams_.at(work.stream);
  if (++queued.ended == queued.work.size()) pending_streams_.erase(work.stream);
  for (; !pending_.empty() && pending_.front()->status.has_ended; pending_.pop_front()) {
    // Not sooner, since it also stands for the work before it.
    if (lowest_floors_.front() == pending_.front()) lowest_floors_.pop_front();
  }
}

void WorkQueue::release_after(const Work& gate, std::uint64_t serial, std::uint64_t host_time) {
  for (const Event& work : pending_) {
    if (!gate.is_in(work->clock)) continue;
    work->released_at = std::max(work->released_at, serial);
    if (work.get() != &gate)
      work->follows_host_until = std::max(work->follows_host_until, host_time);
  }
}

void WorkQueue::learn_start(const Work& work) {
  learn(work.clock.before(work.stream, work.serial));
}

unsigned WorkQueue::ask(const Clock& goal) {
  unsigned before = 0;
  for (const Clock::Entry& entry : entries_of(goal)) {
    const auto found = streams_.find(entry.stream);
    if (found == streams_.end()) continue;
    StreamQueue& queued = found->second;
    if (queued.work.front()->serial > entry.serial) continue;
    if (queued.work.front()->serial > queued.asked) queued.queries = 0;
    before = std::max(before, queued.queries++);
    queued.asked = std::max(queued.asked, entry.serial);
  }
  return before;
}

bool WorkQueue::any_in_flight(const Clock& clock,
                              const std::function<bool(const Work&)>& test) const {
  for (const auto& [serial, work] : in_flight_) {
    if (serial > clock.floor()) break;
    if (test(*work)) return true;
  }
  for (const Clock::Entry& entry : clock.entries()) {
    const auto found = streams_.find(entry.stream);
    if (found == streams_.end()) continue;
    for (const Event& work : found->second.work) {
      if (work->serial > entry.serial) break;
      if (test(*work)) return true;
    }
  }
  return false;
}

std::vector<Clock::Entry> WorkQueue::entries_of(const Clock& clock) const {
  Clock whole;
  for (const Clock::Entry& entry : clock.entries()) whole.raise(entry.stream, entry.serial);
  for (const auto& [serial, work] : in_flight_) {
    if (serial > clock.floor()) break;
    whole.raise(work->stream, serial);
  }
  return whole.entries();
}

void WorkQueue::learn(const Clock& clock) {
  for (const Clock::Entry& entry : entries_of(clock)) {
    const auto found = streams_.find(entry.stream);
    if (found == streams_.end()) continue;
    StreamQueue& queued = found->second;
    for (; queued.ended > 0 && queued.work.front()->serial <= entry.serial; --queued.ended) {
      queued.work.front()->known_from = next_serial_;
      in_flight_.erase(queued.work.front()->serial);
      queued.work.pop_front();
    }
    if (queued.work.empty()) streams_.erase(found);
  }
}

void WorkQueue::join(Clock& clock, const Clock& other) const {
  if (!in_flight_.empty() && in_flight_.begin()->first <= other.floor())
    clock.raise_floor(other.floor());
  for (const Clock::Entry& entry : other.entries()) {
    const auto queued = streams_.find(entry.stream);
    if (queued != streams_.end() && queued->second.work.front()->serial <= entry.serial) {
      clock.raise(entry.stream, entry.serial);
    }
  }
}

void WorkQueue::shorten(Clock& clock) const {
  std::uint64_t floor = clock.floor();
  for (auto next = in_flight_.upper_bound(floor);
       next != in_flight_.end() && next->second->is_in(clock); ++next)
    floor = next->first;
  clock.raise_floor(floor);
}

Clock WorkQueue::horizon(const Stream& stream) const {
  Clock clock;
  const auto queued = streams_.find(stream.id);
  if (queued != streams_.end()) join(clock, queued->second.work.back()->clock);
  return clock;
}

Clock WorkQueue::everything() const {
  Clock clock;
  if (!in_flight_.empty()) clock.raise_floor(in_flight_.rbegin()->first);
  return clock;
}

Clock WorkQueue::oldest(std::size_t count) const {
  Clock clock;
  for (auto next = in_flight_.begin(); next != in_flight_.end() && count > 0; ++next, --count)
    clock.raise_floor(next->first);
  return clock;
}

bool WorkQueue::has_ended(const Clock::Entry& entry) const {
  const auto found = streams_.find(entry.stream);
  if (found == streams_.end()) return true;
  const StreamQueue& queued = found->second;
  return queued.ended == queued.work.size() || queued.work[queued.ended]->serial > entry.serial;
}

bool WorkQueue::has_ended_up_to(std::uint64_t serial) const {
  return pending_.empty() || pending_.front()->serial > serial;
}

bool WorkQueue::has_ended(const Clock& clock) const {
  return has_ended_up_to(clock.floor()) &&
         std::all_of(clock.entries().begin(), clock.entries().end(),
                     [this](const Clock::Entry& entry) { return has_ended(entry); });
}

bool WorkQueue::is_ready(const Work& work) const {
  if (work.held || work.status.has_ended ||
      !has_ended_up_to(std::min(work.clock.floor(), work.serial - 1)))
    return false;
  return std::all_of(
      work.clock.entries().begin(), work.clock.entries().end(), [&](const Clock::Entry& entry) {
        return has_ended({entry.stream, entry.serial - (entry.stream == work.stream ? 1 : 0)});
      });
}

// What follows a command on its stream is ordered after all that it is, so the first one decides.
template <class Counts>
bool WorkQueue::has_pending_beside(const Work& work, Counts counts) const {
  if (lowest_floors_.empty() || lowest_floors_.front()->clock.floor() >= work.serial) return false;
  return std::ranges::any_of(pending_streams_, [&](const auto& entry) {
    const StreamQueue& queued = *entry.second;
    if (entry.first == work.stream) return false;
    const auto first = std::find_if(queued.work.begin() + queued.ended, queued.work.end(), counts);
    return first != queued.work.end() && !work.precedes(**first);
  });
}

bool WorkQueue::has_unordered_work(const Work& work) const {
  return has_pending_beside(work, [](const Event& other) { return other->uses_memory(); });
}

bool WorkQueue::has_pending_work_beside(const Work& work) const {
  return has_pending_beside(work,
                            [](const Event& other) { return other->as<Marker>() == nullptr; });
}

bool WorkQueue::has_host_function_beside(const Work& work) const {
  return has_pending_beside(
      work, [](const Event& other) { return other->as<HostFunction>() != nullptr; });
}

bool WorkQueue::is_overlapped(const Work& work) const {
  const StreamQueue& queued = streams_.at(work.stream);
  return queued.ended + 1 < queued.work.size() &&
         queued.work[queued.ended + 1]->overlapped_serial == work.serial;
}

std::vector<Event> WorkQueue::ready_work() const {
  std::vector<Event> ready;
  for (const auto& [id, queued] : pending_streams_) {
    if (is_ready(*queued->work[queued->ended])) ready.push_back(queued->work[queued->ended]);
  }
  std::sort(ready.begin(), ready.end(),
            [](const Event& a, const Event& b) { return a->serial < b->serial; });
  return ready;
}

std::vector<Work*> WorkQueue::in_flight() const {
  std::vector<Work*> all;
  all.reserve(in_flight_.size());
  for (const auto& [serial, work] : in_flight_) all.push_back(work);
  return all;
}

}  // namespace gridlock::device
