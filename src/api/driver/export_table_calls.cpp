// The driver's private tables, which only NVIDIA's own code asks for. gridlock imitates none.
#include <dlfcn.h>
#include <link.h>

#include <set>
#include <string>

#include "api/common/process.h"
#include "api/driver/call.h"
#include "base/files.h"

namespace gridlock::driver {
namespace {

// Without the tables the real runtime fails every call, which a program may take for "no GPU". It
// is known by the texts of its errors, and it runs only where cli/redirect found no symbols of it.
void refuse_hidden_runtime(const void* caller) {
  static auto& cleared = *new std::set<const link_map*>;
  Dl_info unused;
  link_map* object = nullptr;
  if (dladdr1(caller, &unused, reinterpret_cast<void**>(&object), RTLD_DL_LINKMAP) == 0 ||
      !cleared.insert(object).second) {
    return;
  }
  const std::filesystem::path file =
      *object->l_name != '\0' ? object->l_name : std::filesystem::read_symlink("/proc/self/exe");
  const std::string bytes = try_read_file(file).value_or("");
  const auto has = [&](const char* text) { return bytes.find(text) != bytes.npos; };
  if (!has("driver version is insufficient for CUDA runtime")) return;
#ifdef __x86_64__
  if (has("libcudart_static_") || has("__cudart1")) return;
#endif
  throw Unsupported(file.filename().string() +
                    " links the CUDA runtime statically, and has no symbols by which to redirect "
                    "it; check a copy that is not stripped, or link it with -cudart shared");
}

}  // namespace

extern "C" CUresult cuGetExportTable(const void** table, const CUuuid*) {
  const void* const caller = __builtin_return_address(0);
  return query(__func__, [&] {
    refuse_hidden_runtime(caller);
    pointee(table) = nullptr;
    fail(CUDA_ERROR_NOT_SUPPORTED, {});
  });
}

}  // namespace gridlock::driver
