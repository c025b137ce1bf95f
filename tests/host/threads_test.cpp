// A kernel that waits for the host is given time only if the program has another thread to
// release it. So gridlock's own threads must not count.
#include "host/threads.h"

#include <gtest/gtest.h>

#include <latch>
#include <thread>

#include "base/thread_pool.h"

namespace gridlock::host {
namespace {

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
  ASSERT_EQ(pool.run(kThreads, [&](unsigned) { all_joined.arrive_and_wait(); }), kThreads);
  EXPECT_EQ(count_program_threads(), before_);
}

}  // namespace
}  // namespace gridlock::host
