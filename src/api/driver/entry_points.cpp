#include "api/driver/entry_points.h"

#include <utility>

#include "api/common/exports.h"
#include "api/cuda/context.h"

namespace gridlock::driver {

Lookup find_entry_point(std::string_view call, int version, cuuint64_t flags) {
  cuda::require(version <= cuda::kDriverVersion, "the version is newer than the driver's");
  cuda::require(flags <= CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM, "there is no such flag");
  const bool per_thread = flags == CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM;
  Lookup found;
  std::pair newest(0, false);
  for (const api::EntryPoint& form : api::entry_points()) {
    if (form.call != call || (form.is_per_thread && !per_thread)) continue;
    const std::pair rank(form.since, form.is_per_thread);
    if (form.since <= version && rank > newest) {
      found = {reinterpret_cast<void*>(form.function), CU_GET_PROC_ADDRESS_SUCCESS};
      newest = rank;
    } else if (found.function == nullptr) {
      found.status = CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT;
    }
  }
  return found;
}

}  // namespace gridlock::driver
