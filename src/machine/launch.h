#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "base/debug_info.h"
#include "isa/link/module.h"
#include "isa/site.h"
#include "machine/isa_names.h"
#include "memory/allocation.h"
#include "report/finding.h"
#include "report/sources.h"

namespace gridlock::machine {

// One launch, already found valid by its API.
struct Launch {
  // An OpenCL __local argument: the machine makes the array, and puts its address in the parameter.
  struct SharedArgument {
    std::uint32_t parameter;
    std::uint32_t bytes;
    std::string name{};
    std::uint32_t element_size = 0;
  };
  // An OpenCL buffer argument. Findings name memory after it, and count from its address.
  struct BufferArgument {
    memory::Address address;
    std::string name{};
    std::uint32_t element_size = 0;
    // Holds for the whole allocation, during this launch.
    memory::Allocation::Restriction restriction = memory::Allocation::Restriction::kNone;
    memory::Address in_parent = 0;  // if `address` is a view's: where those bytes really are
  };

  const Kernel* kernel = nullptr;
  report::Language language = report::Language::kCuda;
  Dim3 grid{1, 1, 1};  // in blocks
  Dim3 block{1, 1, 1};
  Dim3 cluster{1, 1, 1};
  // OpenCL's uneven groups: along an axis, the last is this wide, unless it is 0.
  Dim3 last_block{};
  std::uint32_t device = 0;
  std::uint32_t peers = 0;  // a bit for each device to which peer access is enabled
  bool explicit_cluster = false;
  bool cooperative = false;  // the machine provides the workspace of grid.sync()
  std::uint32_t dynamic_shared_bytes = 0;
  std::uint64_t stack_bytes = 1024;  // of each thread, where the driver can't tell what it needs
  std::vector<std::byte> arguments{};
  std::vector<SharedArgument> shared_arguments{};
  std::vector<BufferArgument> buffer_arguments{};
  // What %envreg0 to %envreg31 hold. A cooperative launch overwrites 1 and 2.
  std::array<std::uint32_t, 32> environment{};
  memory::HostLine launched_at{};
  std::shared_ptr<const report::Sources> sources{};  // if the kernel was built from strings
  std::shared_ptr<const DebugInfo> debug_info{};     // if the host has a function for the kernel
};

// The narrowest scope that holds all of their threads.
inline Scope scope_of_all(std::span<const Launch> launches) {
  const bool span_devices = std::ranges::any_of(
      launches, [&](const Launch& launch) { return launch.device != launches[0].device; });
  return span_devices ? Scope::kSystem : Scope::kGpu;
}

}  // namespace gridlock::machine
