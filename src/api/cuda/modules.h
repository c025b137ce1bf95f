// Modules, and the kernels and variables in them.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "api/cuda/context.h"

namespace gridlock::cuda {

struct Module {
  Context& context;
  std::vector<std::shared_ptr<const ptx::Module>> parts{};
  device::LoadedModule loaded{};
  std::map<std::string, CUfunction, std::less<>> functions{};  // those asked for so far
  // The program keeps the addresses of its variables, so it outlasts its context, and serves all
  // those of its device.
  bool is_permanent = false;
};

struct Function {
  struct Settings {
    std::optional<std::uint32_t> max_dynamic_shared_bytes{};
    int shared_carveout = -1;
    Dim3 required_cluster{};
    bool allows_large_clusters = false;
  };

  Module& module;
  CUmodule module_handle;
  std::string name;  // as in the PTX
  Settings settings{};
  const void* host_function = nullptr;            // by which the runtime knows it
  std::shared_ptr<const DebugInfo> debug_info{};  // of that function

  // Decodes it on first use.
  const isa::Kernel& kernel() const;
  std::uint32_t dynamic_shared_limit() const;
  std::uint32_t max_threads() const;
  std::uint32_t max_cluster_blocks() const;
  // Zeros if it has none.
  Dim3 required_cluster() const;
};

// Links the texts by name. See images.h for how to get them.
// A twin is the same module on another device, and shares its managed variables.
CUmodule load_module(Context& context, std::vector<std::string> ptx, const Module* twin = nullptr);
// Work that was submitted still runs, and its variables are freed after that.
void unload_module(Driver& driver, CUmodule module);
void unload_modules(Context& context);

// Null if the module has no such kernel.
CUfunction find_function(Driver& driver, CUmodule module, std::string_view name);

// Fails the call if the module has none of that name. Either result may be null.
void write_variable(const Module& module, const std::string& name, CUdeviceptr* address,
                    std::size_t* bytes, bool only_managed = false);

int function_attribute(const Function& function, CUfunction_attribute attribute);
void set_function_attribute(Function& function, CUfunction_attribute attribute, int value);
void write_parameter_info(const Function& function, std::size_t index, std::size_t* offset,
                          std::size_t* size);

}  // namespace gridlock::cuda
