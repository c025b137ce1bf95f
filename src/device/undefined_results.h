// Undefined values that kernels have copied to global memory. Each becomes a finding if the host
// reads it, and none if it is overwritten or freed first.
//
// Memory that the host can reach has no marks of definedness. There the bytes are watched, and are
// given up wherever something could have written them unseen.
#pragma once

#include <deque>
#include <map>
#include <optional>

#include "device/work.h"
#include "machine/outcome.h"
#include "report/finding.h"

namespace gridlock::device {

class UndefinedResults {
 public:
  using Range = memory::Range;

  void add(machine::UndefinedCopy copy, report::Finding finding);
  // The findings for what a transfer, which is about to run, takes to the host.
  std::vector<report::Finding> read_by(const Work& transfer);
  void forget(const memory::Allocation& freed) {
    on_device_.erase(&freed);
    in_host_memory_.erase(&freed);
  }

  bool awaits_host() const { return !in_host_memory_.empty(); }
  memory::Footprint awaited_bytes() const;
  std::vector<report::Finding> touched_by_host(Range addresses, bool writes);
  void overwrite(const memory::Footprint& footprint);
  void give_up_on_host() { in_host_memory_.clear(); }

 private:
  struct Result {
    std::vector<Range> bytes;
    report::Finding finding;
  };
  using Results = std::map<const memory::Allocation*, std::deque<Result>>;

  Results& results_for(const memory::Allocation& allocation) {
    return allocation.host_visible() ? in_host_memory_ : on_device_;
  }
  std::vector<report::Finding> take(const memory::Touch& touch);

  Results on_device_;
  Results in_host_memory_;
  unsigned host_accesses_ = 0;  // since a result was last added
};

struct UndefinedInput {
  std::string_view name;
  machine::Subject bytes;
};
// The first that a library's routine, which is about to run, would compute with.
std::optional<UndefinedInput> undefined_input(const Work& work);

}  // namespace gridlock::device
