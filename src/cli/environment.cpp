#include "cli/environment.h"

#include <fmt/core.h>

#include <cstdlib>
#include <stdexcept>

#include "cli/layout.h"
#include "report/settings.h"
#include "toolchain/cache.h"

namespace gridlock::cli {
namespace {

// Under LD_AUDIT the loader sizes thread-local storage before it has seen the program's libraries,
// so those such as jemalloc need spare room. It comes out of each thread's stack.
std::string loader_tunables() {
#ifdef GRIDLOCK_SANITIZER_RUNTIME
  constexpr int kSpareBytes = 1 << 20;
#else
  constexpr int kSpareBytes = 16 << 10;
#endif
  std::string ours = fmt::format("glibc.rtld.optional_static_tls={}", kSpareBytes);
  const char* users = std::getenv("GLIBC_TUNABLES");
  return users != nullptr ? fmt::format("{}:{}", ours, users) : ours;  // the last one wins
}

// Its sitecustomize prepares the GPU packages.
std::string python_path() {
  const std::string ours = library_folder() / "python";
  const char* users = std::getenv("PYTHONPATH");
  return users != nullptr && *users != '\0' ? fmt::format("{}:{}", ours, users) : ours;
}

}  // namespace

toolchain::Command under_gridlock(const std::vector<std::string>& arguments,
                                  const std::filesystem::path& folder,
                                  const std::filesystem::path& overlay) {
  if (!exists(redirect_library())) {
    throw std::runtime_error(
        fmt::format("{} is missing; install gridlock again", redirect_library().string()));
  }
  // redirect/children.cpp hands these on to a child that is started without them.
  toolchain::Command command{arguments,
                             {{report::kRunVariable, folder},
                              {"LD_AUDIT", redirect_library()},
                              {"GLIBC_TUNABLES", loader_tunables()},
                              {"PYTHONPATH", python_path()},
                              {"GRIDLOCK_PYTHON_CACHE", toolchain::users_cache_folder() / "python"},
                              // There are two OpenCL loaders, and each reads one of these.
                              {"OCL_ICD_VENDORS", opencl_library()},
                              {"OCL_ICD_FILENAMES", opencl_library()},
                              {"OPENCL_VENDOR_PATH", std::nullopt},
                              // Its cache would put a random name into each kernel's source.
                              {"PYOPENCL_NO_CACHE", "1"}}};
  if (!overlay.empty()) {
    command.environment["GRIDLOCK_OVERLAY"] = overlay;
    command.environment["PYTHONDONTWRITEBYTECODE"] = "1";
  }
#ifdef GRIDLOCK_SANITIZER_RUNTIME
  // It must be the first library, and it looks for C++'s `throw` only when it starts.
  command.environment["LD_PRELOAD"] = GRIDLOCK_SANITIZER_RUNTIME ":libstdc++.so.6";
#endif
  return command;
}

}  // namespace gridlock::cli
