// The way in for the device: runs launches, checks them, and explains what it finds.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "machine/ending.h"
#include "machine/gpu.h"
#include "machine/launch.h"
#include "memory/address_space.h"
#include "memory/footprint.h"
#include "report/finding.h"
#include "run/request.h"

namespace gridlock::diagnose {

using machine::Ending;
using run::Request;
using run::Settings;

struct Verdict {
  Ending ending = Ending::kFinished;
  std::vector<report::Finding> findings{};
  std::vector<memory::Footprint> footprints{};  // one for each launch, if asked for
  std::string output{};                         // of printf
  std::string error_output{};                   // of assert
  std::uint64_t nanoseconds = 0;                // on the virtual clock
};

// One for a process; for one thread at a time. It remembers faults, so that each is diagnosed
// once; one that comes again is returned again, with the count of that launch.
class Checker {
 public:
  Checker(memory::AddressSpace& memory, const Settings& settings);
  ~Checker();

  Verdict run(const Request& request);  // throws Unsupported
  void set_heap_limit(std::uint64_t bytes);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace gridlock::diagnose
