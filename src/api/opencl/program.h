#pragma once

#include <optional>
#include <string>
#include <vector>

#include "api/opencl/binary.h"
#include "api/opencl/context.h"
#include "device/platform.h"
#include "report/sources.h"
#include "toolchain/opencl/signatures.h"

namespace gridlock::opencl {

using toolchain::opencl::Signature;

// A program that has been linked. Its kernels share it.
struct Executable {
  std::vector<Signature> kernels;
  std::shared_ptr<const ptx::Module> ptx;
  std::shared_ptr<const report::Sources> sources;
  device::LoadedModule loaded{};  // once a kernel is needed
};

struct Program : ObjectOf<cl_program, CL_INVALID_PROGRAM> {
  // Throws unless a build has succeeded.
  const Executable& built() const;

  std::shared_ptr<Context> context;
  std::optional<std::string> source;
  Binary binary;
  std::shared_ptr<Executable> executable;
  cl_build_status status = CL_BUILD_NONE;
  std::string options;
  std::string log;
};

}  // namespace gridlock::opencl
