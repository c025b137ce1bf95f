#include "base/thread_pool.h"

#include <chrono>
#include <csignal>

#include <pthread.h>

namespace gridlock {
namespace {

// Launches come in quick succession, and waking a thread takes longer than many of them.
template <class Done>
void spin_briefly(Done done) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::microseconds(200);
  while (!done() && std::chrono::steady_clock::now() < deadline) std::this_thread::yield();
}

}  // namespace

ThreadPool::~ThreadPool() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

unsigned ThreadPool::run(unsigned threads, const std::function<void(unsigned)>& job) {
  if (threads <= 1) {
    job(0);
    return 1;
  }
  std::unique_lock lock(mutex_);
  while (threads_.size() + 1 < threads) threads_.emplace_back([this] { serve(); });
  job_ = &job;
  wanted_ = threads;
  joined_ = 1;
  ++jobs_;
  lock.unlock();
  changed_.notify_all();
  job(0);
  lock.lock();
  wanted_ = 0;
  lock.unlock();
  spin_briefly([&] { return busy_ == 0; });
  lock.lock();
  changed_.wait(lock, [&] { return busy_ == 0; });
  return joined_;
}

void ThreadPool::serve() {
  pthread_setname_np(pthread_self(), "gridlock-pool");
  // The program's signals are for its own threads.
  sigset_t signals;
  sigfillset(&signals);
  for (const int own : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGPROF}) sigdelset(&signals, own);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  for (std::uint64_t seen = 0;;) {
    spin_briefly([&] { return jobs_ != seen; });
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return stopping_ || jobs_ != seen; });
    if (stopping_) return;
    seen = jobs_;
    if (joined_ >= wanted_) continue;
    const unsigned index = joined_++;
    ++busy_;
    lock.unlock();
    (*job_)(index);
    lock.lock();
    if (--busy_ == 0) changed_.notify_all();
  }
}

}  // namespace gridlock
