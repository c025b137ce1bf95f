// A check that finds faults within a launch. Each is one file, NAME_check.cpp, in a folder of
// check/, which defines make_NAME_check(). The build lists them, and every checked launch runs them
// all.
#pragma once

#include <memory>
#include <vector>

#include "machine/observer.h"
#include "machine/outcome.h"

namespace gridlock::check {

// One for each thread of the host, which sees only the blocks that the thread runs.
class Check : public machine::Observer {
 public:
  // Starts an attempt. False if the run has nothing for it to watch.
  bool begin(const machine::Run& run) {
    faults_ = {};
    return reset(run);
  }
  bool needs_order_of_requests() const override { return false; }
  const machine::Faults& faults() const { return faults_; }

 protected:
  virtual bool reset(const machine::Run& run) = 0;
  void report(machine::Fault fault) {
    fault.seen_at = work_done();
    faults_.add(fault);
  }

 private:
  machine::Faults faults_;
};

std::vector<std::unique_ptr<Check>> make_checks();

}  // namespace gridlock::check
