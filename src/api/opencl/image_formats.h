#pragma once

#include <CL/cl.h>

#include "machine/texture.h"

namespace gridlock::opencl {

// Throws Error for a format that the device doesn't list.
machine::TexelFormat texel_format(const cl_image_format* format);

}  // namespace gridlock::opencl
