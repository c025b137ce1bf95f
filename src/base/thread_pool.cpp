#include "base/thread_pool.h"

#include <chrono>
#include <csignal>

#include <pthread.h>

namespace gridlock {
namespace {

using namespace std::chrono_literals;

constexpr u64 kCounts = 2 * ThreadPool::kMostTasks;
constexpr u64 kStop = ~u64{0};

// Jobs come in quick succession, and waking a thread takes longer than many of them. So a thread
// spins before it sleeps. Now and then it calls meanwhile(), and lets other threads run.
template <class T, class Meanwhile>
T await_change(const std::atomic<T>& value, T old, Meanwhile meanwhile) {
  for (int pauses = 0; pauses < 20; ++pauses) {
    for (const auto end = std::chrono::steady_clock::now() + 20us;
         std::chrono::steady_clock::now() < end;) {
      if (const T now = value; now != old) return now;
    }
    meanwhile();
    std::this_thread::yield();
  }
  value.wait(old);
  return value;
}

}  // namespace

ThreadPool::~ThreadPool() {
  job_ = kStop;
  job_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

void ThreadPool::run(unsigned count, const Task& task) {
  if (count <= 1) return task(0);
  if (!claims_) claims_ = std::make_unique<Claim[]>(kMostTasks);
  while (threads_.size() + 1 < count)
    threads_.emplace_back([this, index = threads_.size() + 1] { serve(index); });
  task_ = &task;
  unfinished_ = count - 1;
  const u64 job = (job_ / kCounts + 1) * kCounts + count;
  job_ = job;
  job_.notify_all();
  task(0);
  try_all(job);
  for (unsigned left = unfinished_; left != 0;) left = await_change(unfinished_, left, [] {});
}

void ThreadPool::try_task(u64 job, unsigned index) {
  u64 taken_in = claims_[index].job;
  if (taken_in >= job || !claims_[index].job.compare_exchange_strong(taken_in, job)) return;
  (*task_)(index);
  if (--unfinished_ == 0) unfinished_.notify_one();
}

void ThreadPool::try_all(u64 job) {
  for (unsigned index = 1; index < job % kCounts; ++index) try_task(job, index);
}

void ThreadPool::serve(unsigned index) {
  pthread_setname_np(pthread_self(), "gridlock-pool");
  // The program's signals are for its own threads.
  sigset_t signals;
  sigfillset(&signals);
  for (const int own : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGPROF}) sigdelset(&signals, own);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  for (u64 job = 0; (job = await_change(job_, job, [&] { try_all(job); })) != kStop;) {
    if (index < job % kCounts) try_task(job, index);
  }
}

}  // namespace gridlock
