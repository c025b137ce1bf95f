#include "api/cudart/state/modules.h"

#include <algorithm>
#include <deque>
#include <memory>
#include <set>
#include <unordered_map>

#include "api/cudart/state/call.h"
#include "api/cudart/state/properties.h"
#include "ptx/fatbin.h"

namespace gridlock::cudart {
namespace {

struct Variable {
  Module* module;
  std::string name;
};

struct Registry {
  std::deque<Module> modules;
  std::unordered_map<const void*, Function> functions;
  std::unordered_map<const void*, Variable> variables;
};

Registry& registry() {
  static Registry& registry = *new Registry;
  return registry;
}

[[noreturn]] void missing_from_ptx(const std::string& name) {
  throw Unsupported(name +
                    " is not in the program's PTX; build every source with "
                    "-gencode arch=compute_90,code=compute_90");
}

bool signals_next_from(const Module& module, const std::string& name, std::set<std::string>& seen) {
  if (!seen.insert(name).second) return false;
  for (const auto& part : module.parts) {
    const ptx::Function* const function = part->find_function(name);
    if (function == nullptr || !function->is_defined) continue;
    for (const ptx::Instruction& instruction : part->body(*function).instructions) {
      if (instruction.opcode == "griddepcontrol" &&
          std::count(instruction.modifiers.begin(), instruction.modifiers.end(),
                     "launch_dependents") != 0) {
        return true;
      }
      for (const ptx::Operand& operand : instruction.operands) {
        if (operand.kind == ptx::Operand::Kind::kSymbol &&
            signals_next_from(module, operand.name, seen))
          return true;
      }
    }
  }
  return false;
}

}  // namespace

isa::Module& Module::load() {
  if (loaded != nullptr) return *loaded;
  parts.clear();
  for (std::string& text : ptx::ptx_in_wrapper(fat_binary)) {
    parts.push_back(std::make_shared<const ptx::Module>(std::move(text)));
    target = std::max(target, parts.back()->target());
  }
  loaded = &device().load(parts);
  for (const auto& [pointer, name] : managed_pointers) {
    if (const memory::Allocation* variable = loaded->variable(name)) {
      *pointer = pointer_to(variable->address);
    }
  }
  return *loaded;
}

const isa::Kernel& Function::kernel() const {
  const isa::Kernel* const kernel = device().kernel(module->load(), name);
  if (kernel == nullptr) missing_from_ptx("the kernel " + name);
  return *kernel;
}

bool Function::signals_next() {
  if (!known_to_signal_next) {
    std::set<std::string> seen;
    known_to_signal_next = signals_next_from(*module, name, seen);
  }
  return *known_to_signal_next;
}

std::uint32_t Function::dynamic_shared_limit() const {
  return max_dynamic_shared_bytes.value_or(
      kSharedBytesPerBlock - std::min(kernel().static_shared_bytes, kSharedBytesPerBlock));
}

std::uint32_t Function::max_threads() const {
  const ptx::Function& declaration = *kernel().declaration;
  const auto bound =
      declaration.max_threads ? declaration.max_threads : declaration.required_threads;
  return bound ? std::min((*bound)[0] * (*bound)[1] * (*bound)[2], isa::kSm90.max_threads_per_block)
               : isa::kSm90.max_threads_per_block;
}

Module& register_module(const void* fat_binary) {
  return registry().modules.emplace_back(Module{fat_binary});
}

void unregister_module(const Module& module) {
  const auto is_in_module = [&](const auto& entry) { return entry.second.module == &module; };
  std::erase_if(registry().functions, is_in_module);
  std::erase_if(registry().variables, is_in_module);
}

// Each source that instantiates a kernel template registers it; the first stands for all.
void register_function(Module& module, const void* host_function, const char* name) {
  registry().functions.try_emplace(host_function, Function{&module, name});
}

void register_variable(Module& module, const void* host_variable, const char* name) {
  registry().variables.try_emplace(host_variable, Variable{&module, name});
}

Function& function_at(const void* host_function) {
  const auto found = registry().functions.find(host_function);
  if (found == registry().functions.end()) {
    fail(host_function == nullptr ? cudaErrorInvalidDeviceFunction : cudaErrorInvalidResourceHandle,
         "the function is no kernel");
  }
  return found->second;
}

memory::Allocation& variable_at(const void* host_variable) {
  const auto found = registry().variables.find(host_variable);
  if (found != registry().variables.end()) {
    memory::Allocation* const variable = found->second.module->load().variable(found->second.name);
    if (variable == nullptr) missing_from_ptx("the variable " + found->second.name);
    return *variable;
  }
  // To the host, a __managed__ variable is its memory itself.
  memory::Allocation* const managed = device().find(address_of(host_variable));
  if (managed == nullptr || !managed->host_visible() || managed->name.empty()) {
    fail(cudaErrorInvalidSymbol, "the symbol is no __device__ or __constant__ variable");
  }
  return *managed;
}

void unload_modules() {
  for (Module& module : registry().modules) {
    // The program keeps the addresses of managed variables.
    if (module.managed_pointers.empty()) module.loaded = nullptr;
  }
  for (auto& [host_function, function] : registry().functions) {
    function = Function{function.module, function.name};
  }
}

}  // namespace gridlock::cudart
