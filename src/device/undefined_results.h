// Undefined values that kernels have copied to global memory. Each becomes a finding if the host
// reads it, and none if it is overwritten or freed first.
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
  void add(machine::UndefinedCopy copy, report::Finding finding);
  // The findings for what a transfer, which is about to run, takes to the host.
  std::vector<report::Finding> read_by(const Work& transfer);
  void forget(const memory::Allocation& freed) { by_address_.erase(freed.address); }

 private:
  struct Result {
    std::vector<memory::Range> bytes;
    report::Finding finding;
  };
  std::map<Address, std::deque<Result>> by_address_;  // of the allocation
};

struct UndefinedInput {
  std::string_view name;
  machine::Subject bytes;
};
// The first that a library's routine, which is about to run, would compute with.
std::optional<UndefinedInput> undefined_input(const Work& work);

}  // namespace gridlock::device
