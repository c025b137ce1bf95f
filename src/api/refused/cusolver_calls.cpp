#include <cusolver_common.h>

#include "api/refused/version.h"

namespace gridlock::refused {

extern "C" {

cusolverStatus_t cusolverGetVersion(int* version) {
  return write_version(version, CUSOLVER_VERSION) ? CUSOLVER_STATUS_SUCCESS
                                                  : CUSOLVER_STATUS_INVALID_VALUE;
}

cusolverStatus_t cusolverGetProperty(libraryPropertyType part, int* value) {
  return write_part(value, part, {CUSOLVER_VER_MAJOR, CUSOLVER_VER_MINOR, CUSOLVER_VER_PATCH})
             ? CUSOLVER_STATUS_SUCCESS
             : CUSOLVER_STATUS_INVALID_VALUE;
}

}  // extern "C"
}  // namespace gridlock::refused
