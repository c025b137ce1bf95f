// What a stream can be asked to do. Commands are values, already found valid by their API.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string_view>
#include <variant>
#include <vector>

#include "host/machine_code.h"
#include "machine/launch.h"
#include "memory/allocation.h"

namespace gridlock::device {

using memory::Address;

struct Extent {
  std::uint64_t width = 0;  // in bytes
  std::uint64_t height = 1;
  std::uint64_t depth = 1;

  std::uint64_t bytes() const { return width * height * depth; }
};

// Where a box of bytes starts: inside an allocation, or else in the host's pageable memory.
struct Place {
  Address address = 0;
  std::uint64_t row_pitch = 0;  // the pitches count only if there is a second row or slice
  std::uint64_t slice_pitch = 0;

  // From the first byte of the box to just past its last.
  std::uint64_t span(const Extent& extent) const {
    if (extent.bytes() == 0) return 0;
    return (extent.depth - 1) * slice_pitch + (extent.height - 1) * row_pitch + extent.width;
  }
};

// Does nothing, and ends when all that it is ordered after has ended.
struct Marker {};

struct KernelLaunch {
  machine::Launch launch{};   // the device fills in launched_at
  bool starts_early = false;  // it may overlap the kernel before it, up to griddepcontrol.wait
  bool signals_next = false;  // it has a launch_dependents, without which nothing overlaps it
  std::shared_ptr<const isa::Module> code{};  // keeps the kernel, should its module be unloaded
};

// Pageable memory is read and written when the copy runs, so it must last until then.
struct Copy {
  Place to{};
  Place from{};
  Extent extent{};
  bool stages_source = false;  // a pageable source is read at once instead
  // The call returns first, and the host must keep off the pageable memory until the copy has
  // ended.
  bool borrows_pageable = false;
};

struct Fill {
  Place to{};
  Extent extent{};  // the width is a multiple of the pattern's size
  std::vector<std::byte> pattern{};
};

// Runs on some host thread, and may call the device, but not wait for its own stream.
struct HostFunction {
  std::function<void()> function{};
  host::FunctionEffects effects{};  // of the program's own code in it
};

// A library's work on device memory, done on the host: a GEMM, for one.
struct Routine {
  struct Operand {
    Place place{};
    Extent extent{};
    bool writes = false;
    std::string_view input{};  // its name, if its values surely go into the result; a literal
  };
  std::vector<Operand> operands{};
  std::function<void(const std::vector<std::byte*>&)> function{};  // gets each operand's bytes
};

// The two ends of a stream-ordered allocation's life. Each counts as a write of all of it.
struct Claim {
  Address address = 0;
  // It frees a graph's memory, which stays where it is, but out of reach until the next Claim.
  bool gives_up = false;
};
struct Free {
  Address address = 0;
};

// Counts as a free of a part of a reserved range. The API takes the memory away afterwards.
struct Unmap {
  Address address = 0;
  std::uint64_t bytes = 0;
};

struct Command {
  std::variant<Marker, KernelLaunch, Copy, Fill, HostFunction, Routine, Claim, Free, Unmap>
      action{};
  std::string_view call{};  // "cudaMemcpyAsync"; a literal
  memory::HostLine called_at{};
  report::Language language = report::Language::kCuda;
  // The call looks blocking, but may return before its work is done, as cudaMemset does.
  bool returns_early = false;
  bool is_graph_node = false;
  // It follows all earlier work of these contexts, and precedes all their later work.
  std::vector<std::uint32_t> serialized_contexts{};
};

}  // namespace gridlock::device
