// The frame of a call into any of the APIs.
#pragma once

#include <string_view>

#include "device/command.h"

namespace gridlock::api {

// One lock guards the objects of all APIs. A thread may take it again.
class Locked {
 public:
  Locked();
  Locked(const Locked&) = delete;
  Locked& operator=(const Locked&) = delete;
  ~Locked();
};

// Lets other threads in while a call waits.
class Unlocked {
 public:
  Unlocked();
  Unlocked(const Unlocked&) = delete;
  Unlocked& operator=(const Unlocked&) = delete;
  ~Unlocked();
};

// The span of one call by the host, which holds the lock.
class Call {
 public:
  // The name is a literal. With no line, it is the caller's, found when it is needed.
  explicit Call(std::string_view name, const memory::HostLine* line = nullptr);
  ~Call();

  // Of this thread's innermost call.
  static std::string_view name();
  static memory::HostLine line();

 private:
  // Tells the device when the program's own code stops running, and when it goes on.
  struct Outermost {
    Outermost();
    ~Outermost();
  };

  Outermost outermost_;
  Locked locked_;
  std::string_view name_;
  const memory::HostLine* line_;
  const Call* outer_;  // a callback may make calls
};

// Whether the current call, a query of some work, shows that the host is waiting for that work.
// It asks again, and its code may look at the result.
bool polls_result(unsigned earlier_queries);
// It asks again, and gets the answer in memory.
inline bool polls_status(unsigned earlier_queries) { return earlier_queries > 0; }
// A program asks for several times of one command in a row, so only a loop counts.
inline bool polls_time(unsigned earlier_queries) { return earlier_queries >= 8; }

// The action as a command of the current call, with its name and line.
device::Command command(decltype(device::Command::action) action,
                        report::Language language = report::Language::kCuda);

}  // namespace gridlock::api
