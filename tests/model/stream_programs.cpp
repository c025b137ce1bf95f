#include "model/stream_programs.h"

#include <algorithm>
#include <map>
#include <random>

namespace gridlock::test {
namespace {

using Kind = StreamStep::Kind;
using Before = std::set<unsigned>;  // the numbers of accesses, or of events

constexpr unsigned kSteps = 36;

void add(Before& to, const Before& from) { to.insert(from.begin(), from.end()); }

class Generator {
 public:
  Generator(std::uint64_t seed, unsigned threads)
      : random_(seed), program_{threads}, hosts_(threads), may_race_(seed % 3 != 0) {}

  StreamProgram make() {
    for (unsigned i = 0; i < kSteps; ++i) {
      const unsigned thread = below(program_.threads);
      StreamStep step{
          pick_kind(), thread,
          thread * StreamProgram::kStreamsOfThread + below(StreamProgram::kStreamsOfThread)};
      if (apply(step)) program_.steps.push_back(std::move(step));
    }
    return program_;
  }

 private:
  // What one host thread is sure of.
  struct Host {
    Before ended;
    Before called;  // the events whose record it follows
  };

  unsigned below(std::size_t bound) { return random_() % bound; }
  bool is_alone() const { return program_.threads == 1; }

  Kind pick_kind() {
    constexpr unsigned kKinds = static_cast<unsigned>(Kind::kAwait) + 1;
    const unsigned drawn = below(kKinds + 5);
    return drawn < kKinds ? static_cast<Kind>(drawn) : Kind::kAccess;
  }

  // What a command would follow that is submitted now.
  Before horizon(const StreamStep& step) {
    Before before = streams_[step.stream];
    add(before, hosts_[step.thread].ended);
    if (is_alone() && step.stream < 2) add(before, streams_[1 - step.stream]);
    return before;
  }

  // False if it would race, and may not.
  bool add_access(StreamStep& step, const Before& before) {
    const CellAccess access{static_cast<unsigned>(accesses_.size() + 1),
                            below(StreamProgram::kCells), below(2) == 0, below(2) == 0};
    std::set<std::pair<unsigned, unsigned>> races;
    for (const CellAccess& other : accesses_) {
      if (other.cell == access.cell && (other.writes || access.writes) &&
          !before.contains(other.number)) {
        races.emplace(other.number, access.number);
      }
    }
    if (!races.empty() && !(may_race_ && program_.races.empty() && below(4) == 0)) return false;
    program_.races.merge(races);
    accesses_.push_back(access);
    step.accesses.push_back(access);
    return true;
  }

  // A single access is as a graph of one node.
  bool add_nodes(StreamStep& step, unsigned count) {
    const Before start = horizon(step);
    std::vector<Before> ends;
    for (unsigned i = 0; i < count; ++i) {
      Before before = start;
      std::vector<unsigned> after;
      for (unsigned node = 0; node < ends.size(); ++node) {
        if (below(2) == 0) add(before, ends[after.emplace_back(node)]);
      }
      if (!add_access(step, before)) continue;
      step.accesses.back().after = after;
      before.insert(step.accesses.back().number);
      ends.push_back(before);
    }
    for (const Before& end : ends) add(streams_[step.stream], end);
    return !ends.empty();
  }

  bool pick_event(StreamStep& step) {
    const Before& known = hosts_[step.thread].called;
    if (known.empty()) return false;
    step.object = *std::next(known.begin(), below(known.size()));
    return true;
  }

  bool apply(StreamStep& step) {
    Host& host = hosts_[step.thread];
    switch (step.kind) {
      case Kind::kAccess:
        return add_nodes(step, 1);
      case Kind::kGraph:
        return add_nodes(step, 4);
      case Kind::kRecord:
        step.object = program_.objects++;
        events_[step.object] = streams_[step.stream] = horizon(step);
        host.called.insert(step.object);
        return true;
      case Kind::kWaitForEvent:
        if (!pick_event(step)) return false;
        add(streams_[step.stream] = horizon(step), events_[step.object]);
        return true;
      case Kind::kSynchronizeStream:
      case Kind::kPollStream:
        host.ended = horizon(step);
        return true;
      case Kind::kSynchronizeEvent:
        if (!pick_event(step)) return false;
        add(host.ended, events_[step.object]);
        return true;
      case Kind::kSynchronizeContext:
        // Which of another thread's work it covers would be a matter of luck.
        if (!is_alone() || below(2) == 0) return false;
        for (const auto& [stream, before] : streams_) add(host.ended, before);
        return true;
      case Kind::kSignal:
        if (is_alone()) return false;
        signals_[step.object = program_.objects++] = host;
        return true;
      case Kind::kAwait:
        if (signals_.empty()) return false;
        step.object = std::next(signals_.begin(), below(signals_.size()))->first;
        add(host.ended, signals_[step.object].ended);
        add(host.called, signals_[step.object].called);
        return true;
    }
    return false;
  }

  std::mt19937_64 random_;
  StreamProgram program_;
  std::vector<Host> hosts_;
  bool may_race_;
  std::vector<CellAccess> accesses_;
  std::map<unsigned, Before> streams_;
  std::map<unsigned, Before> events_;
  std::map<unsigned, Host> signals_;
};

}  // namespace

StreamProgram random_stream_program(std::uint64_t seed, unsigned threads) {
  return Generator(seed, threads).make();
}

}  // namespace gridlock::test
