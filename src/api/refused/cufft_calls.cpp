#include <cufft.h>

#include "api/refused/version.h"

namespace gridlock::refused {

extern "C" {

cufftResult cufftGetVersion(int* version) {
  return write_version(version, CUFFT_VERSION) ? CUFFT_SUCCESS : CUFFT_INVALID_VALUE;
}

cufftResult cufftGetProperty(libraryPropertyType part, int* value) {
  return write_part(value, part, {CUFFT_VER_MAJOR, CUFFT_VER_MINOR, CUFFT_VER_PATCH})
             ? CUFFT_SUCCESS
             : CUFFT_INVALID_VALUE;
}

}  // extern "C"
}  // namespace gridlock::refused
