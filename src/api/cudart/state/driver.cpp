#include "api/cudart/state/driver.h"

#include <dlfcn.h>

namespace gridlock::cudart {

void* driver_function(const std::string& name) {
  static void* const driver = dlopen("libcuda.so.1", RTLD_LAZY);
  for (const char* const version : {"_v2", ""}) {
    if (void* const function = dlsym(driver, (name + version).c_str())) return function;
  }
  return nullptr;
}

}  // namespace gridlock::cudart
