#include "api/cuda/tensor_maps.h"
#include "api/driver/call.h"

namespace gridlock::driver {

extern "C" {

CUresult cuTensorMapEncodeTiled(CUtensorMap* result, CUtensorMapDataType type, cuuint32_t rank,
                                void* address, const cuuint64_t* extents, const cuuint64_t* strides,
                                const cuuint32_t* box, const cuuint32_t* steps,
                                CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
                                CUtensorMapL2promotion promotion, CUtensorMapFloatOOBfill fill) {
  return call(__func__, [&] {
    cuda::encode_tiled(
        result,
        {type, rank, address, extents, strides, steps, interleave, swizzle, promotion, fill}, box);
  });
}

CUresult cuTensorMapEncodeIm2col(CUtensorMap* result, CUtensorMapDataType type, cuuint32_t rank,
                                 void* address, const cuuint64_t* extents,
                                 const cuuint64_t* strides, const int* lower_corner,
                                 const int* upper_corner, cuuint32_t channels, cuuint32_t pixels,
                                 const cuuint32_t* steps, CUtensorMapInterleave interleave,
                                 CUtensorMapSwizzle swizzle, CUtensorMapL2promotion promotion,
                                 CUtensorMapFloatOOBfill fill) {
  return call(__func__, [&] {
    cuda::encode_im2col(
        result,
        {type, rank, address, extents, strides, steps, interleave, swizzle, promotion, fill},
        lower_corner, upper_corner, channels, pixels);
  });
}

CUresult cuTensorMapReplaceAddress(CUtensorMap* map, void* address) {
  return call(__func__, [&] { cuda::replace_address(map, address); });
}

}  // extern "C"
}  // namespace gridlock::driver
