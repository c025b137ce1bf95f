#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <thread>
#include <vector>

#include "base/integers.h"

namespace gridlock {

// Threads that help with a job if they wake in time, so that a busy machine holds no job up.
class ThreadPool {
 public:
  using Task = std::function<void(unsigned)>;
  static constexpr unsigned kMostTasks = 1024;

  ThreadPool() = default;
  ThreadPool(const ThreadPool&) = delete;
  ~ThreadPool();

  // Calls task(0) here, and each other one below `count` on some thread: mostly on the same as last
  // time, whose cache has its data. `task` must not throw.
  void run(unsigned count, const Task& task);

 private:
  // The latest job in which a task was taken.
  struct alignas(64) Claim {
    std::atomic<u64> job = 0;
  };

  void try_task(u64 job, unsigned index);
  void try_all(u64 job);
  void serve(unsigned index);

  std::vector<std::thread> threads_;
  std::unique_ptr<Claim[]> claims_;
  // A job is its serial number, with its count of tasks in the low bits.
  alignas(64) std::atomic<u64> job_ = 0;
  const Task* task_ = nullptr;
  alignas(64) std::atomic<unsigned> unfinished_ = 0;
};

}  // namespace gridlock
