#include "diagnose/wait_story.h"

#include <algorithm>
#include <deque>
#include <set>

#include "diagnose/primitive.h"
#include "diagnose/watches.h"

namespace gridlock::diagnose {
namespace {

using machine::Access;
using machine::Subject;
using Waiters = machine::Hang::Waiters;

constexpr std::size_t kMostWaiters = 8;
constexpr std::size_t kMostValues = 256;

// The history of the word that one thread polls.
class PolledWord {
 public:
  explicit PolledWord(const Waiters& waiters) : thread_(waiters.first), word_(waiters.polled) {}

  void start(const machine::Block& block) {
    const bool is_shared = word_.kind == Subject::Kind::kShared;
    if (is_shared ? block.id == thread_.block : block.id == 0) {
      story_ = {};
      values_.clear();
      const memory::Allocation& memory = is_shared ? block.shared[word_.array] : *word_.allocation;
      address_ = memory.address + word_.offset;
      if (!is_shared) values_.push_back({.value = held_in(memory)});
    }
    if (block.id == thread_.block) warp_ = &block.warps[thread_.thread / isa::kWarpSize];
  }

  void add(const Access& access) {
    const bool is_own = includes(access, thread_), is_poll = polls(*access.site);
    // What the thread has seen, and all before it, belonged to a wait that is over.
    if (is_own && !is_poll)
      forget_up_to(
          std::ranges::find(values_.rbegin(), values_.rend(), true, &Value::was_seen).base());
    if (access.owner != nullptr && access.owner->id != thread_.block) return;
    for (const u32 lane : isa::lanes_of(access.lanes)) {
      if (!touches(access, lane, word_)) continue;
      if (access.site->initializes_barrier) story_.phases = story_.phases_seen = 0;
      if (is_own && is_poll && !values_.empty()) values_.back().was_seen = true;
      if (!isa::has_lane(access.writes, lane)) continue;
      add_write(access, lane);
      if (is_own && !is_poll) forget_up_to(values_.end() - 1);
    }
  }

  void end_phase(const machine::BarrierId& at) { story_.phases += is_at(at) ? 1 : 0; }
  void pass(const machine::Actor& actor, const machine::BarrierId& at) {
    if (is_at(at) && includes(actor, thread_)) story_.phases_seen = story_.phases;
  }

  // Tries the values that the thread never saw, the latest first.
  bool find_awaited(const machine::Observer::WouldGoOn& would_go_on) {
    std::set<u64> tried;
    for (std::size_t next = values_.size(); warp_ != nullptr && next-- > 1;) {
      const Value& earlier = values_[next - 1];
      if (earlier.was_seen || !tried.insert(earlier.value).second ||
          !would_go_on(*warp_, thread_.thread % isa::kWarpSize, earlier.value)) {
        continue;
      }
      story_.awaited = earlier.value;
      story_.write = {values_[next].by, values_[next].value};
      return true;
    }
    return false;
  }

  const WaitStory& story() const { return story_; }

 private:
  struct Value {
    machine::Place by{};
    u64 value = 0;
    bool was_seen = false;
  };

  bool is_at(const machine::BarrierId& at) const {
    return word_.kind == Subject::Kind::kShared && at.owner->id == thread_.block &&
           at.address == address_;
  }

  u64 held_in(const memory::Allocation& memory) const {
    return machine::Watchpoint::read(memory.data + word_.offset, word_.size);
  }

  void forget_up_to(const std::deque<Value>::iterator& end) { values_.erase(values_.begin(), end); }

  void add_write(const Access& access, u32 lane) {
    u64 value = held_in(*access.allocation);
    // An atomic is told after it happens, but a store before.
    if (access.site->kind == isa::Site::Kind::kStore && access.op != nullptr) {
      const machine::LaneBytes bytes = machine::stored_bytes(access, lane);
      for (u32 at = 0; at < word_.size; ++at) {
        const u64 from = word_.offset + at - access.offset(lane);
        if (from < access.size) reinterpret_cast<std::byte*>(&value)[at] = bytes[from];
      }
    }
    if (!values_.empty() && values_.back().value == value) return;
    const machine::Warp& warp = *access.warp;
    const machine::Place by{access.site_id, warp.block->id, warp.index * isa::kWarpSize + lane};
    values_.push_back({by, value});
    if (values_.size() > kMostValues) values_.pop_front();
    story_.write = {by, value};
    story_.is_counter |= access.site->kind == isa::Site::Kind::kAtomic &&
                         !takes_lock(*access.site) &&
                         access.site->atomic_op != isa::AtomicOp::kExch;
  }

  machine::Place thread_;
  Subject word_;
  u64 address_ = 0;
  const machine::Warp* warp_ = nullptr;
  std::deque<Value> values_;  // since the thread's present wait could have begun
  WaitStory story_;
};

class WaitWatch final : public machine::Observer {
 public:
  WaitWatch(const Symptom& symptom, const machine::Hang& hang) : stories_(hang.waiters.size()) {
    for (std::size_t index = 0; index < std::min(hang.waiters.size(), kMostWaiters); ++index) {
      const Waiters& waiters = hang.waiters[index];
      if (waiters.polled.kind == Subject::Kind::kNone) continue;
      words_.push_back(
          {PolledWord(waiters), index, symptom.site(waiters.first).kind == isa::Site::Kind::kWait});
    }
  }

  bool has_words() const { return !words_.empty(); }
  const std::vector<WaitStory>& stories() const { return stories_; }

  void on_block_start(const machine::Block& block) override {
    for (Watched& watched : words_) watched.word.start(block);
  }
  void on_access(const Access& access) override {
    if (has_hung_) return;
    for (Watched& watched : words_) watched.word.add(access);
  }
  void on_phase_end(const machine::BarrierId& at, bool) override {
    if (has_hung_) return;
    for (Watched& watched : words_) watched.word.end_phase(at);
  }
  void on_wait(const machine::Actor& actor, const machine::BarrierId& at) override {
    if (has_hung_) return;
    for (Watched& watched : words_) watched.word.pass(actor, at);
  }
  void on_hang(const WouldGoOn& would_go_on) override {
    has_hung_ = true;
    bool is_over = false;
    for (Watched& watched : words_) {
      if (!is_over && !watched.is_mbarrier) is_over = watched.word.find_awaited(would_go_on);
      stories_[watched.index] = watched.word.story();
    }
    stop_run();
  }

 private:
  struct Watched {
    PolledWord word;
    std::size_t index;  // among the waiters
    bool is_mbarrier;
  };

  std::vector<Watched> words_;
  std::vector<WaitStory> stories_;
  bool has_hung_ = false;
};

}  // namespace

std::vector<WaitStory> find_wait_stories(const Symptom& symptom, const machine::Hang& hang,
                                         Experiments& experiments) {
  WaitWatch watch(symptom, hang);
  if (!watch.has_words() || !experiments.is_answered_by(watch, {symptom.schedule})) return {};
  return watch.stories();
}

}  // namespace gridlock::diagnose
