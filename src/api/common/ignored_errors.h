#pragma once

#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "memory/allocation.h"
#include "report/finding.h"

namespace gridlock::api {

// Failed calls whose result the program dropped. It can still ask for its last error, so they
// become warnings only at its end.
class IgnoredErrors {
 public:
  struct Failure {
    std::string call;
    std::string error;
    std::string reason;
    memory::HostLine line;
    std::thread::id thread = std::this_thread::get_id();
  };

  void add(Failure failure);
  void forget_this_thread();
  std::vector<report::Finding> take();

 private:
  std::mutex mutex_;
  std::vector<Failure> failures_;
};

}  // namespace gridlock::api
