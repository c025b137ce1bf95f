#include <cudnn.h>

#include "api/refused/version.h"

namespace gridlock::refused {

extern "C" {

size_t cudnnGetVersion() { return CUDNN_VERSION; }
size_t cudnnGetCudartVersion() { return CUDART_VERSION; }

cudnnStatus_t cudnnGetProperty(libraryPropertyType part, int* value) {
  return write_part(value, part, {CUDNN_MAJOR, CUDNN_MINOR, CUDNN_PATCHLEVEL})
             ? CUDNN_STATUS_SUCCESS
             : CUDNN_STATUS_BAD_PARAM;
}

}  // extern "C"
}  // namespace gridlock::refused
