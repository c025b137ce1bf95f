#include <nccl.h>

#include "api/refused/version.h"

namespace gridlock::refused {

extern "C" {

ncclResult_t ncclGetVersion(int* version) {
  return write_version(version, NCCL_VERSION_CODE) ? ncclSuccess : ncclInvalidArgument;
}

}  // extern "C"
}  // namespace gridlock::refused
