#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace gridlock {

// Threads that help with a job if they wake in time. A short job never waits for them.
class ThreadPool {
 public:
  ThreadPool() = default;
  ThreadPool(const ThreadPool&) = delete;
  ~ThreadPool();

  // Calls job(0) here, and job(1), job(2), ... on up to `threads` - 1 others. `job` must not throw.
  // Returns how many calls there were.
  unsigned run(unsigned threads, const std::function<void(unsigned)>& job);

 private:
  void serve();

  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<std::thread> threads_;
  const std::function<void(unsigned)>* job_ = nullptr;
  unsigned wanted_ = 0;
  unsigned joined_ = 0;
  bool stopping_ = false;
  std::atomic<std::uint64_t> jobs_ = 0;
  std::atomic<unsigned> busy_ = 0;
};

}  // namespace gridlock
