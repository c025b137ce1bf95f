#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <thread>

namespace gridlock::device {

// A signal handler must know whether the code that it interrupted holds the lock.
class DeviceMutex {
 public:
  void lock() {
    mutex_.lock();
    owner_ = std::this_thread::get_id();
  }
  void unlock() {
    owner_ = std::thread::id();
    mutex_.unlock();
  }
  bool is_held_by_this_thread() const { return owner_ == std::this_thread::get_id(); }
  // Where a thread that waits for it sleeps.
  std::uintptr_t futex() const { return reinterpret_cast<std::uintptr_t>(&mutex_); }

 private:
  std::mutex mutex_;
  std::atomic<std::thread::id> owner_;
};

}  // namespace gridlock::device
