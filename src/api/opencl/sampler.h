#pragma once

#include <cstdint>
#include <vector>

#include "api/opencl/context.h"

namespace gridlock::opencl {

struct Sampler : ObjectOf<cl_sampler, CL_INVALID_SAMPLER> {
  // As clang encodes a sampler that is a constant.
  std::uint64_t bits() const;

  std::shared_ptr<Context> context;
  cl_bool is_normalized = CL_TRUE;
  cl_addressing_mode addressing = CL_ADDRESS_CLAMP;
  cl_filter_mode filter = CL_FILTER_NEAREST;
  std::vector<cl_sampler_properties> properties;
};

}  // namespace gridlock::opencl
