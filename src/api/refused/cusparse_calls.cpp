#include <cusparse.h>

#include "api/refused/version.h"

namespace gridlock::refused {

extern "C" {

cusparseStatus_t cusparseGetProperty(libraryPropertyType part, int* value) {
  return write_part(value, part, {CUSPARSE_VER_MAJOR, CUSPARSE_VER_MINOR, CUSPARSE_VER_PATCH})
             ? CUSPARSE_STATUS_SUCCESS
             : CUSPARSE_STATUS_INVALID_VALUE;
}

}  // extern "C"
}  // namespace gridlock::refused
