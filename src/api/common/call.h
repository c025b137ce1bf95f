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

  // Whether the program's code may look at what the current call returns.
  static bool result_is_read();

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

// The action as a command of the current call, with its name and line.
device::Command command(decltype(device::Command::action) action,
                        report::Language language = report::Language::kCuda);

}  // namespace gridlock::api
