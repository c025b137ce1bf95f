// A few lines of PTX as a launch, with a runner of its own.
#pragma once

#include <fmt/core.h>

#include "machine/instructions/instruction_set.h"
#include "run/runner.h"

namespace gridlock::run {

// The statements may use the pointers %a and %b, %t and %id (the thread in its block and in the
// grid), %mine (%a + 4 * %id), %r0 to %r7, %w0 to %w3, %p, and 256 bytes of shared memory named
// tile.
class SmallLaunch {
 public:
  using Kind = memory::Allocation::Kind;
  static constexpr u64 kBytes = 1 << 16;

  explicit SmallLaunch(std::string_view statements, u32 blocks = 1, Settings settings = {})
      : module_(
            {std::make_shared<ptx::Module>(fmt::format(
                ".version 8.7 .target sm_90 .address_size 64 "
                ".extern .func (.param .b32 n) vprintf(.param .b64 format, .param .b64 values); "
                ".entry k(.param .u64 a, .param .u64 b) {{ .shared .align 16 .b8 tile[256]; "
                ".reg .b32 %t, %id, %r<8>; .reg .b64 %a, %b, %mine, %w<4>; .reg .pred %p; "
                "ld.param.u64 %a, [a]; ld.param.u64 %b, [b]; mov.u32 %t, %tid.x; "
                "mad.lo.u32 %id, %ctaid.x, 32, %t; mad.wide.u32 %mine, %id, 4, %a;\n{}\n}}",
                statements))},
            machine::instruction_set(), {}),
        launch_{.kernel = module_.kernel("k"), .grid = {blocks, 1, 1}, .block = {32, 1, 1}},
        runner(memory_, settings) {}

  memory::Allocation& allocate(bool defined = true, Kind kind = Kind::kDevice) {
    memory::Allocation& allocation = memory_.allocate(kBytes, kind);
    if (defined) allocation.defined.define(0, kBytes);
    return allocation;
  }

  Runner& begin(memory::Address a, memory::Address b = 0) {
    const memory::Address addresses[] = {a, b};
    const auto bytes = std::as_bytes(std::span(addresses));
    launch_.arguments.assign(bytes.begin(), bytes.end());
    runner.begin(request);
    return runner;
  }

 private:
  memory::AddressSpace memory_;
  isa::Module module_;
  machine::Launch launch_;

 public:
  Request request{.launches = std::span(&launch_, 1)};
  Runner runner;
};

inline u32& word_of(const memory::Allocation& allocation, u32 index) {
  return reinterpret_cast<u32*>(allocation.data)[index];
}

inline std::vector<machine::Fault::Kind> faults_of(const Trial& trial) {
  std::vector<machine::Fault::Kind> kinds;
  for (const machine::Fault& fault : trial.outcome.faults.all()) kinds.push_back(fault.kind);
  return kinds;
}

}  // namespace gridlock::run
