// Code that belongs to no context: libraries and their kernels, and links in progress.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "api/cuda/modules.h"
#include "ptx/bundle.h"

namespace gridlock::cuda {

struct Library {
  std::vector<std::string> ptx;
  std::vector<std::string> kernel_names{};
  std::map<std::string, CUkernel> kernels{};     // those asked for so far
  std::map<const Context*, CUmodule> modules{};  // each is loaded on first use
};

struct Kernel {
  CUlibrary library;
  std::string name;
  // For a kernel that the runtime registered, and so is in no library: finds its function.
  std::function<CUfunction(Context&)> registered{};
};

struct Link {
  ptx::Bundle inputs{};
  std::string image{};  // once it is complete
};

CUlibrary load_library(Driver& driver, std::vector<std::string> ptx);
void unload_library(Driver& driver, CUlibrary library);

// Fails the call if the library has none of that name.
CUkernel find_kernel(Driver& driver, CUlibrary library, const std::string& name);
void write_kernels(Driver& driver, CUlibrary library, CUkernel* kernels, unsigned room);

CUmodule module_in(Context& context, CUlibrary library);
CUfunction function_in(Context& context, CUkernel kernel);

}  // namespace gridlock::cuda
