#include "api/cuda/libraries.h"

#include <algorithm>
#include <utility>

namespace gridlock::cuda {

CUlibrary load_library(Driver& driver, std::vector<std::string> ptx) {
  const auto library = std::make_shared<Library>(Library{std::move(ptx)});
  for (const std::string& text : library->ptx) {
    const ptx::Module part(text);
    for (const ptx::Function& function : part.functions()) {
      if (function.is_kernel && function.is_defined) library->kernel_names.push_back(function.name);
    }
  }
  std::vector<std::string>& names = library->kernel_names;
  std::ranges::sort(names);
  names.erase(std::unique(names.begin(), names.end()), names.end());
  return driver.libraries.add(library);
}

void unload_library(Driver& driver, CUlibrary handle) {
  const Library& library = driver.libraries[handle];
  for (const auto& [name, kernel] : library.kernels) driver.kernels.remove(kernel);
  for (const auto& [context, module] : library.modules) {
    if (driver.modules.contains(module)) unload_module(driver, module);
  }
  driver.libraries.remove(handle);
}

CUkernel find_kernel(Driver& driver, CUlibrary handle, const std::string& name) {
  Library& library = driver.libraries[handle];
  if (!std::ranges::binary_search(library.kernel_names, name))
    fail(CUDA_ERROR_NOT_FOUND, "the library has no kernel " + name);
  CUkernel& kernel = library.kernels[name];
  if (kernel == nullptr)
    kernel = driver.kernels.add(std::make_shared<Kernel>(Kernel{handle, name}));
  return kernel;
}

void write_kernels(Driver& driver, CUlibrary library, CUkernel* kernels, unsigned room) {
  const std::vector<std::string>& names = driver.libraries[library].kernel_names;
  for (std::size_t i = 0; i < std::min<std::size_t>(room, names.size()); ++i)
    (&pointee(kernels))[i] = find_kernel(driver, library, names[i]);
}

CUmodule module_in(Context& context, CUlibrary handle) {
  Library& library = context.driver.libraries[handle];
  CUmodule& module = library.modules[&context];
  // A reset of the context unloads it.
  if (!context.driver.modules.contains(module)) module = load_module(context, library.ptx);
  return module;
}

CUfunction function_in(Context& context, CUkernel handle) {
  const Kernel& kernel = context.driver.kernels[handle];
  if (kernel.registered) return kernel.registered(context);
  return find_function(context.driver, module_in(context, kernel.library), kernel.name);
}

}  // namespace gridlock::cuda
