// The driver's encoders of tensor maps.
#pragma once

#include <cuda.h>

namespace gridlock::cuda {

// The arguments that both have.
struct TensorDescription {
  CUtensorMapDataType type;
  cuuint32_t rank;
  void* address;
  const cuuint64_t* extents;
  const cuuint64_t* strides;
  const cuuint32_t* steps;
  CUtensorMapInterleave interleave;
  CUtensorMapSwizzle swizzle;
  CUtensorMapL2promotion promotion;
  CUtensorMapFloatOOBfill fill;
};

void encode_tiled(CUtensorMap* result, const TensorDescription& tensor, const cuuint32_t* box);
void encode_im2col(CUtensorMap* result, const TensorDescription& tensor, const int* lower_corner,
                   const int* upper_corner, cuuint32_t channels, cuuint32_t pixels);
void replace_address(CUtensorMap* map, void* address);

}  // namespace gridlock::cuda
