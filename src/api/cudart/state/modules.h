// What nvcc's start-up code registers. A module's PTX is read when it is first used.
#pragma once

#include <driver_types.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "isa/link/module.h"

namespace gridlock::cudart {

struct Module {
  const void* fat_binary = nullptr;  // first, since the program's handle points at it
  isa::Module* loaded = nullptr;
  std::vector<std::shared_ptr<const ptx::Module>> parts{};
  unsigned target = 0;
  std::vector<std::pair<void**, std::string>> managed_pointers{};

  isa::Module& load();
};

struct Function {
  Module* module = nullptr;
  std::string name{};
  // Set by cudaFuncSetAttribute.
  std::optional<std::uint32_t> max_dynamic_shared_bytes{};
  int shared_carveout = -1;
  Dim3 required_cluster{};
  bool allows_large_clusters = false;

  std::optional<bool> known_to_signal_next{};

  const isa::Kernel& kernel() const;
  // Whether it, or a function that it names, has a griddepcontrol.launch_dependents.
  bool signals_next();
  std::uint32_t dynamic_shared_limit() const;
  std::uint32_t max_threads() const;
};

Module& register_module(const void* fat_binary);
void unregister_module(const Module& module);
void register_function(Module& module, const void* host_function, const char* name);
void register_variable(Module& module, const void* host_variable, const char* name);

Function& function_at(const void* host_function);
memory::Allocation& variable_at(const void* host_variable);

// Variables get new memory and their first values when their module is next used.
void unload_modules();

}  // namespace gridlock::cudart
