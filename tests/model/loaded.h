#pragma once

#include <fmt/core.h>

#include "machine/instructions/instruction_set.h"
#include "model/programs.h"
#include "run/runner.h"
#include "support/launch_checker.h"

namespace gridlock::model {

// A program with its buffers, ready to run.
class Loaded {
 public:
  explicit Loaded(const Program& program)
      : module_({std::make_shared<ptx::Module>(program.text())}, machine::instruction_set(), {}),
        launch_{.kernel = module_.kernel("k"),
                .grid = {Program::kBlocks, 1, 1},
                .block = {program.threads, 1, 1},
                .cluster = {program.cluster_blocks, 1, 1},
                .explicit_cluster = program.cluster_blocks > 1} {
    for (memory::Allocation*& buffer : buffers_) {
      buffer = &memory.allocate(Program::kBufferBytes, memory::Allocation::Kind::kDevice);
      buffer->defined.define(0, buffer->size);
      const auto address = std::as_bytes(std::span(&buffer->address, 1));
      launch_.arguments.insert(launch_.arguments.end(), address.begin(), address.end());
    }
  }

  // So that equal values hide no race.
  void fill_data() {
    for (unsigned i = 0; i < Program::kBufferBytes; ++i) buffers_[0]->data[i] = std::byte(i % 251);
  }

  std::string contents() const {
    std::string all;
    for (const memory::Allocation* buffer : buffers_)
      all.append(reinterpret_cast<const char*>(buffer->data), buffer->size);
    return all;
  }

  memory::AddressSpace memory;
  const run::Request request{.launches = std::span(&launch_, 1)};

 private:
  isa::Module module_;
  machine::Launch launch_;
  std::array<memory::Allocation*, 3> buffers_{};
};

struct Result {
  machine::Ending ending;
  std::string findings;
  std::string memory;
};

inline Result check(const Program& program, unsigned jobs = 1) {
  Loaded loaded(program);
  loaded.fill_data();
  const auto verdict = test::LaunchChecker(loaded.memory, {.jobs = jobs}).run(loaded.request);
  Result result{verdict.ending, "", loaded.contents()};
  for (const report::Finding& finding : verdict.findings) {
    result.findings += fmt::format("{} (cause {}, {} times)\n", finding.message,
                                   static_cast<int>(finding.cause), finding.count);
    for (const Location& location : finding.locations)
      result.findings += fmt::format("  {}: {}\n", location.line, location.text);
  }
  return result;
}

}  // namespace gridlock::model
