#pragma once

#include <cstdint>

#include "memory/allocation.h"

namespace gridlock::host {

// Whoever guards pages, and so must hear when the program touches one. Any thread may call it.
class GuardListener {
 public:
  // Both are called in a signal handler, whose ucontext_t is `context`. They return false if the
  // signal has nothing to do with a guard.
  virtual bool on_page_fault(memory::Address address, void* context) = 0;
  virtual bool on_single_step(void* context) = 0;

  // A system call is about to use these bytes. True if guards were lifted for it, in which case
  // after_system_call() follows.
  virtual bool before_system_call(memory::Address address, std::uint64_t size, bool writes) = 0;
  virtual void after_system_call() = 0;

 protected:
  ~GuardListener() = default;
};

// A process has one listener, or none.
void set_guard_listener(GuardListener* listener);
GuardListener* guard_listener();

}  // namespace gridlock::host
