// An image is a buffer with a layout, which kernels read as they do a CUDA texture.
#pragma once

#include <string_view>

#include "api/opencl/transfers.h"
#include "machine/texture.h"

namespace gridlock::opencl {

struct Image : Buffer {
  ~Image() override;

  std::string_view type_in_kernels() const;  // "image2d_t"
  // Of the texels at `origin`, as the calls on images give them. Throws Error if they are not in
  // it.
  Box box(const size_t* origin, const size_t* texels) const;

  machine::Image layout;
  memory::Allocation* descriptor = nullptr;  // its address is what a kernel gets
};

// The image, if it belongs with the queue.
std::shared_ptr<Image> get_image(cl_mem handle, const Submission& submission);

}  // namespace gridlock::opencl
