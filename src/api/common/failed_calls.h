// Turns the calls that fail into findings.
#pragma once

#include <map>
#include <mutex>
#include <set>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "api/common/harm.h"
#include "report/records.h"

namespace gridlock::api {

class FailedCalls {
 public:
  struct Failure {
    std::string call;
    std::string error;  // empty for a call that has no way to return one
    std::string reason;
    memory::HostLine line;
    Harm harm{};
    std::thread::id thread = std::this_thread::get_id();
  };

  explicit FailedCalls(report::Recorder& recorder) : recorder_(recorder) {}

  // Harm is recorded at once, so that no ending of the process loses it. A result that the program
  // dropped becomes a warning only at its end, for it can still ask for its last error.
  void add(Failure failure, bool is_dropped);
  // Withdraws the errors about earlier work of this key.
  void succeeded(UndoneWork::Kind kind, const std::string& symbol);
  void errors_were_read();  // by this thread
  void warn_of_dropped();

 private:
  using Key = std::pair<UndoneWork::Kind, std::string>;

  void sight(const Failure& failure, const UndoneWork& work);

  report::Recorder& recorder_;
  std::mutex mutex_;
  std::vector<Failure> dropped_;
  std::map<Key, std::set<std::string>> undone_;  // to the recorder's keys, one for each line
};

}  // namespace gridlock::api
