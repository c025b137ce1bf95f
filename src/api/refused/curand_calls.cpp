#include <curand.h>

#include "api/refused/version.h"

namespace gridlock::refused {

extern "C" {

curandStatus_t curandGetVersion(int* version) {
  return write_version(version, CURAND_VERSION) ? CURAND_STATUS_SUCCESS
                                                : CURAND_STATUS_OUT_OF_RANGE;
}

curandStatus_t curandGetProperty(libraryPropertyType part, int* value) {
  return write_part(value, part, {CURAND_VER_MAJOR, CURAND_VER_MINOR, CURAND_VER_PATCH})
             ? CURAND_STATUS_SUCCESS
             : CURAND_STATUS_OUT_OF_RANGE;
}

}  // extern "C"
}  // namespace gridlock::refused
