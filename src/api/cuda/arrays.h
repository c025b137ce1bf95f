// Arrays. Their texels lie in device memory with no gaps, so they are checked as all memory is.
#pragma once

#include <vector>

#include "api/cuda/context.h"
#include "machine/texture.h"

namespace gridlock::cuda {

// An array, a mipmapped array, or one level of that.
struct Array {
  CUDA_ARRAY3D_DESCRIPTOR shape;
  machine::Image image{};
  bool is_level = false;
  std::vector<CUarray> levels{};
};

// Throws Unsupported for a compressed or planar format.
machine::TexelFormat texel_format(CUarray_format format, unsigned channels);

CUarray create_array(Context& context, const CUDA_ARRAY3D_DESCRIPTOR& shape);
CUmipmappedArray create_mipmap(Context& context, const CUDA_ARRAY3D_DESCRIPTOR& shape,
                               unsigned levels);
CUarray mipmap_level(const Driver& driver, CUmipmappedArray mipmap, unsigned level);
// These wait first, as free_device_memory() does.
void destroy_array(Driver& driver, CUarray array);
void destroy_mipmap(Driver& driver, CUmipmappedArray mipmap);

// These two fail the call unless the bytes lie in the array. The second may run over several rows.
device::Place place_in(const Array& array, const device::Extent& start,
                       const device::Extent& extent);
Address bytes_in(const Array& array, std::size_t x, std::size_t y, std::size_t bytes);

}  // namespace gridlock::cuda
