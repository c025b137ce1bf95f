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

  StreamQueue& queued = streams_[stream.id];
  const auto* const launch = work->as<KernelLaunch>();
  const auto* const before = queued.work.empty() ? nullptr : queued.work.back()->as<KernelLaunch>();
  if (launch != nullptr && launch->starts_early && before != nullptr && before->signals_next) {
    work->overlapped = queued.work.back();
    work->overlapped_serial = work->overlapped->serial;
  }
  queued.work.push_back(work);
  pending_.push_back(work);
  ++in_flight_count_;
  return work;
}

void WorkQueue::mark_ended(Work& work) {
  work.status.has_ended = true;
  work.overlapped = nullptr;
  ++streams_.at(work.stream).ended;
  while (!pending_.empty() && pending_.front()->status.has_ended) pending_.pop_front();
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
  Clock before;
  for (const Clock::Entry& entry : work.clock.entries()) {
    before.raise(entry.stream, entry.serial - (entry.stream == work.stream ? 1 : 0));
  }
  learn(before);
}

unsigned WorkQueue::ask(const Clock& goal) {
  unsigned before = 0;
  for (const Clock::Entry& entry : goal.entries()) {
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

void WorkQueue::learn(const Clock& clock) {
  for (const Clock::Entry& entry : clock.entries()) {
    const auto found = streams_.find(entry.stream);
    if (found == streams_.end()) continue;
    StreamQueue& queued = found->second;
    for (; queued.ended > 0 && queued.work.front()->serial <= entry.serial; --queued.ended) {
      queued.work.front()->known_from = next_serial_;
      queued.work.pop_front();
      --in_flight_count_;
    }
    if (queued.work.empty()) streams_.erase(found);
  }
}

void WorkQueue::join(Clock& clock, const Clock& other) const {
  for (const Clock::Entry& entry : other.entries()) {
    const auto queued = streams_.find(entry.stream);
    if (queued != streams_.end() && queued->second.work.front()->serial <= entry.serial) {
      clock.raise(entry.stream, entry.serial);
    }
  }
}

Clock WorkQueue::horizon(const Stream& stream) const {
  Clock clock;
  const auto queued = streams_.find(stream.id);
  if (queued != streams_.end()) join(clock, queued->second.work.back()->clock);
  return clock;
}

Clock WorkQueue::everything() const {
  Clock clock;
  for (const auto& [id, queued] : streams_) clock.raise(id, queued.work.back()->serial);
  return clock;
}

Clock WorkQueue::oldest(std::size_t count) const {
  std::vector<Work*> work = in_flight();
  std::sort(work.begin(), work.end(), [](Work* a, Work* b) { return a->serial < b->serial; });
  work.resize(std::min(count, work.size()));
  Clock clock;
  for (const Work* one : work) clock.raise(one->stream, one->serial);
  return clock;
}

bool WorkQueue::has_ended(const Clock::Entry& entry) const {
  const auto found = streams_.find(entry.stream);
  if (found == streams_.end()) return true;
  const StreamQueue& queued = found->second;
  return queued.ended == queued.work.size() || queued.work[queued.ended]->serial > entry.serial;
}

bool WorkQueue::has_ended(const Clock& clock) const {
  return std::all_of(clock.entries().begin(), clock.entries().end(),
                     [this](const Clock::Entry& entry) { return has_ended(entry); });
}

bool WorkQueue::is_ready(const Work& work) const {
  if (work.held || work.status.has_ended) return false;
  return std::all_of(
      work.clock.entries().begin(), work.clock.entries().end(), [&](const Clock::Entry& entry) {
        return has_ended({entry.stream, entry.serial - (entry.stream == work.stream ? 1 : 0)});
      });
}

// What follows a command on its stream is ordered after all that it is, so the first one decides.
template <class Counts>
bool WorkQueue::has_pending_beside(const Work& work, Counts counts) const {
  return std::any_of(streams_.begin(), streams_.end(), [&](const auto& entry) {
    const auto& [id, queued] = entry;
    if (id == work.stream) return false;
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
  for (const auto& [id, queued] : streams_) {
    if (queued.ended < queued.work.size() && is_ready(*queued.work[queued.ended])) {
      ready.push_back(queued.work[queued.ended]);
    }
  }
  std::sort(ready.begin(), ready.end(),
            [](const Event& a, const Event& b) { return a->serial < b->serial; });
  return ready;
}

std::vector<Work*> WorkQueue::in_flight() const {
  std::vector<Work*> all;
  for (const auto& [id, queued] : streams_) {
    for (const Event& work : queued.work) all.push_back(work.get());
  }
  return all;
}

}  // namespace gridlock::device
