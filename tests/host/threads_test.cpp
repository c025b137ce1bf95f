// A kernel that waits for the host is given time only if the program has another thread to
// release it. So gridlock's own threads must not count.
#include "host/threads.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <latch>
#include <thread>

#include "base/thread_pool.h"

namespace gridlock::host {
namespace {

unsigned count_program_threads() {
  return std::ranges::count(look_at_threads([](ThreadId) { return true; }), false,
                            &ThreadState::is_own);
}

// Returns once the thread is seen so.
ThreadState await_state(const std::atomic<ThreadId>& id, ThreadState::Kind kind) {
  for (;; std::this_thread::yield()) {
    const auto seen = look_at_threads([&](ThreadId other) { return other == id; });
    if (!seen.empty() && seen[0].kind == kind) return seen[0];
  }
}

// Lives from its construction to its destruction, under the name of `job` if there is one.
class IdleThread {
 public:
  explicit IdleThread(std::string_view job = {})
      : thread_([this, job] {
          if (!job.empty()) name_own_thread(job);
          started_.count_down();
          released_.wait();
        }) {
    started_.wait();
  }
  ~IdleThread() { released_.count_down(); }

 private:
  std::latch started_{1};
  std::latch released_{1};
  std::jthread thread_;
};

class ProgramThreads : public testing::Test {
 protected:
  // A sanitizer may start a thread of its own along with the first.
  IdleThread first_;
  const unsigned before_ = count_program_threads();
};

TEST_F(ProgramThreads, IncludeEachThatTheProgramStarts) {
  const IdleThread another;
  EXPECT_GE(before_, 2U);
  EXPECT_EQ(count_program_threads(), before_ + 1);
}

TEST_F(ProgramThreads, LeaveOutGridlocksOwn) {
  const IdleThread own("idle"), with_long_name("a name that does not fit");
  EXPECT_EQ(count_program_threads(), before_);
}

TEST_F(ProgramThreads, LeaveOutThePoolAfterAParallelLaunch) {
  constexpr unsigned kThreads = 3;
  ThreadPool pool;
  std::latch all_joined(kThreads);
  pool.run(kThreads, [&](unsigned) { all_joined.arrive_and_wait(); });
  EXPECT_EQ(count_program_threads(), before_);
}

TEST(ThreadStates, TellABlockedThreadFromOneThatWillGoOn) {
  using enum ThreadState::Kind;
  using namespace std::chrono_literals;
  std::atomic<ThreadId> id = 0;
  std::promise<void> first, second;
  std::atomic<int> stage = 0;
  const std::jthread thread([&, untimed = first.get_future(), timed = second.get_future()] {
    id = this_thread();
    untimed.wait();
    timed.wait_for(1h);
    while (stage == 0) std::this_thread::sleep_for(20ms);
    while (stage == 1) {
    }
  });
  EXPECT_NE(await_state(id, kBlocked).lock, 0);
  first.set_value();
  await_state(id, kWaiting);
  second.set_value();
  EXPECT_LE(await_state(id, kPausing).pause, 20ms);
  stage = 1;
  EXPECT_GT(await_state(id, kRunning).cpu_time, 0s);
  stage = 2;
}

}  // namespace
}  // namespace gridlock::host
