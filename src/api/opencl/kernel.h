#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "api/opencl/buffer.h"
#include "api/opencl/program.h"

namespace gridlock::opencl {

struct Argument {
  std::vector<std::byte> bytes{};  // of a value or an address
  size_t local_bytes = 0;
  // A kernel does not keep its buffers. If one has gone, the machine reports the use of its
  // address.
  std::weak_ptr<Buffer> buffer{};
};

struct Kernel : ObjectOf<cl_kernel, CL_INVALID_KERNEL> {
  const isa::Kernel& decoded() const;
  size_t local_memory_bytes() const;

  std::shared_ptr<Program> program;
  std::shared_ptr<Executable> executable;
  const Signature* signature = nullptr;  // in `executable`
  std::vector<std::optional<Argument>> arguments;
};

}  // namespace gridlock::opencl
