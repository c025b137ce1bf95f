// The runtime's descriptions of arrays and texels, to the driver's and back.
#pragma once

#include "api/cuda/arrays.h"
#include "api/cudart/call.h"

namespace gridlock::cudart {

inline CUarray to_driver(cudaArray_const_t array) {
  return reinterpret_cast<CUarray>(const_cast<cudaArray_t>(array));
}
inline cudaArray_t to_runtime(CUarray array) { return reinterpret_cast<cudaArray_t>(array); }
inline const Array& array_of(cudaArray_const_t array) { return core().arrays[to_driver(array)]; }

struct Channels {
  CUarray_format format;
  unsigned count;
};
Channels to_driver(const cudaChannelFormatDesc& channels);
cudaChannelFormatDesc to_runtime(const Channels& channels);

CUDA_RESOURCE_DESC to_driver(const cudaResourceDesc& resource);
void write_resource(const CUDA_RESOURCE_DESC& resource, cudaResourceDesc& result);

}  // namespace gridlock::cudart
