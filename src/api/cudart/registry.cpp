#include "api/cudart/registry.h"

#include <fmt/core.h>

#include <list>
#include <unordered_map>

#include "api/common/process.h"
#include "api/cuda/images.h"
#include "api/cuda/libraries.h"
#include "host/debug_types.h"

namespace gridlock::cudart {
namespace {

struct Symbol {
  FatBinary* binary;
  std::string name;
  CUkernel kernel = nullptr;  // once it is asked for
};

struct Registry {
  std::list<FatBinary> binaries;
  std::unordered_map<const void*, Symbol> functions;
  std::unordered_map<const void*, Symbol> variables;
};

Registry& registry() {
  static Registry& registry = *new Registry;
  return registry;
}

[[noreturn]] void missing_from_ptx(const std::string& name) {
  throw Unsupported(
      fmt::format("{0} is not in the program's PTX; build every source with "
                  "-gencode arch=compute_{1},code=compute_{1}",
                  name, context().target().number()));
}

Symbol& kernel_symbol(const void* host_function) {
  const auto found = registry().functions.find(host_function);
  if (found == registry().functions.end()) {
    fail(host_function == nullptr ? cudaErrorInvalidDeviceFunction : cudaErrorInvalidResourceHandle,
         "the function is no kernel");
  }
  return found->second;
}

CUfunction registered_function(Context& context, const void* host_function) {
  const Symbol& symbol = kernel_symbol(host_function);
  CUfunction function = find_function(core(), module_of(context, *symbol.binary), symbol.name);
  if (function == nullptr) missing_from_ptx("the kernel " + symbol.name);
  Function& known = core().functions[function];
  known.host_function = host_function;
  if (known.debug_info == nullptr) known.debug_info = host::debug_info_of(host_function);
  return function;
}

}  // namespace

FatBinary& register_fat_binary(const void* wrapper) {
  return registry().binaries.emplace_back(FatBinary{wrapper});
}

void unregister_fat_binary(const FatBinary& binary) {
  const auto is_in_binary = [&](const auto& entry) { return entry.second.binary == &binary; };
  std::erase_if(registry().functions, is_in_binary);
  std::erase_if(registry().variables, is_in_binary);
  // A forked child has the parent's handles, but not its platform.
  if (api::platform_if_made() != nullptr) {
    for (const auto& [owner, module] : binary.modules) {
      if (core().modules.contains(module) && !core().modules[module].is_permanent) {
        unload_module(core(), module);
      }
    }
  }
  registry().binaries.remove_if([&](const FatBinary& other) { return &other == &binary; });
}

// Each source that instantiates a kernel template registers it; the first stands for all.
void register_function(FatBinary& binary, const void* host_function, const char* name) {
  registry().functions.try_emplace(host_function, Symbol{&binary, name});
}

void register_variable(FatBinary& binary, const void* host_variable, const char* name) {
  registry().variables.try_emplace(host_variable, Symbol{&binary, name});
}

CUkernel kernel_handle(const void* host_function) {
  Symbol& symbol = kernel_symbol(host_function);
  if (symbol.kernel != nullptr) return symbol.kernel;
  const auto function = [=](Context& context) {
    return registered_function(context, host_function);
  };
  return symbol.kernel =
             core().kernels.add(std::make_shared<Kernel>(Kernel{nullptr, symbol.name, function}));
}

CUmodule module_of(Context& current, FatBinary& binary) {
  // The host has one pointer to each managed variable, so all such modules share those.
  const bool is_permanent = !binary.managed_pointers.empty();
  const auto ordinal = static_cast<int>(current.device.ordinal);
  CUmodule& handle = binary.modules[is_permanent ? &primary_context(core(), ordinal) : &current];
  if (core().modules.contains(handle)) return handle;
  const Module* twin = nullptr;
  for (const auto& [owner, other] : binary.modules) {
    if (is_permanent && core().modules.contains(other)) twin = &core().modules[other];
  }
  handle = load_module(current, ptx_in_image(binary.wrapper), twin);
  Module& module = core().modules[handle];
  module.is_permanent = is_permanent;
  for (const auto& [pointer, name] : binary.managed_pointers) {
    if (const memory::Allocation* variable = module.loaded.code->variable(name)) {
      *pointer = pointer_to(variable->address);
    }
  }
  return handle;
}

CUfunction function_handle(const void* host_function) {
  if (!registry().functions.contains(host_function)) {
    CUfunction given = function_of(static_cast<CUfunction>(const_cast<void*>(host_function)));
    if (core().functions.contains(given)) return given;
  }
  return registered_function(any_context(), host_function);
}

Function& function_at(const void* host_function) {
  return core().functions[function_handle(host_function)];
}

const memory::Allocation& variable_at(const void* host_variable) {
  const auto found = registry().variables.find(host_variable);
  if (found != registry().variables.end()) {
    const std::string& name = found->second.name;
    const memory::Allocation* const variable =
        core().modules[module_of(any_context(), *found->second.binary)].loaded.code->variable(name);
    if (variable == nullptr) missing_from_ptx("the variable " + name);
    return *variable;
  }
  // To the host, a __managed__ variable is its memory itself.
  const memory::Allocation* const managed = core().platform.find(address_of(host_variable));
  if (managed == nullptr || !managed->host_visible() || managed->name.empty()) {
    fail(cudaErrorInvalidSymbol, "the symbol is no __device__ or __constant__ variable");
  }
  return *managed;
}

}  // namespace gridlock::cudart
