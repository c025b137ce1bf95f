#include "api/cuda/modules.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "api/common/call.h"
#include "api/cuda/attributes.h"
#include "base/unsupported.h"

namespace gridlock::cuda {
namespace {

// PTX doesn't say how many registers a kernel needs. This many never limits occupancy.
constexpr std::uint32_t kNominalRegisters = 32;

bool has_kernel(const Module& module, std::string_view name) {
  return std::ranges::any_of(module.parts, [&](const auto& part) {
    const ptx::Function* const function = part->find_function(name);
    return function != nullptr && function->is_kernel && function->is_defined;
  });
}

std::uint32_t ptx_target(const Module& module) {
  std::uint32_t target = 0;
  for (const auto& part : module.parts) target = std::max(target, part->target());
  return target;
}

std::int64_t read_attribute(const Function& function, CUfunction_attribute attribute) {
  const isa::Kernel& kernel = function.kernel();
  switch (attribute) {
    case CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK:
      return function.max_threads();
    case CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES:
      return kernel.static_shared_bytes;
    case CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES:
      return kernel.local_bytes;
    case CU_FUNC_ATTRIBUTE_NUM_REGS:
      return kNominalRegisters;
    case CU_FUNC_ATTRIBUTE_PTX_VERSION:
      return ptx_target(function.module);
    case CU_FUNC_ATTRIBUTE_BINARY_VERSION:
      return function.module.context.target().number();
    case CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES:
      return function.dynamic_shared_limit();
    case CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT:
      return function.settings.shared_carveout;
    case CU_FUNC_ATTRIBUTE_CLUSTER_SIZE_MUST_BE_SET:
      return kernel.declaration->explicit_cluster ? 1 : 0;
    case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH:
    case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT:
    case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH:
      return function.required_cluster()[attribute - CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH];
    case CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED:
      return function.settings.allows_large_clusters ? 1 : 0;
    case CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES:
    case CU_FUNC_ATTRIBUTE_CACHE_MODE_CA:
    case CU_FUNC_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE:
      return 0;
    default:
      fail(CUDA_ERROR_INVALID_VALUE, "there is no such attribute");
  }
}

}  // namespace

const isa::Kernel& Function::kernel() const {
  const isa::Kernel* const kernel = module.context.platform().kernel(module.loaded, name);
  if (kernel == nullptr) throw Unsupported("the module defines " + name + " twice, in two ways");
  return *kernel;
}

std::uint32_t Function::dynamic_shared_limit() const {
  return settings.max_dynamic_shared_bytes.value_or(
      kSharedBytesPerBlock - std::min(kernel().static_shared_bytes, kSharedBytesPerBlock));
}

std::uint32_t Function::max_threads() const {
  const ptx::Function& declaration = *kernel().declaration;
  const std::uint32_t most = module.context.target().max_threads_per_block;
  const auto bound =
      declaration.max_threads ? declaration.max_threads : declaration.required_threads;
  return bound ? std::min<std::uint64_t>(volume(*bound), most) : most;
}

std::uint32_t Function::max_cluster_blocks() const {
  return module.context.target().max_cluster_blocks * (settings.allows_large_clusters ? 2 : 1);
}

Dim3 Function::required_cluster() const {
  return kernel().declaration->required_cluster.value_or(settings.required_cluster);
}

CUmodule load_module(Context& context, std::vector<std::string> ptx, const Module* twin) {
  const auto module = std::make_shared<Module>(Module{context});
  for (std::string& text : ptx) {
    module->parts.push_back(std::make_shared<const ptx::Module>(std::move(text)));
  }
  module->loaded = context.platform().load(module->parts, context.device.ordinal,
                                           twin != nullptr ? twin->loaded.code.get() : nullptr);
  return context.driver.modules.add(module, &context);
}

void unload_module(Driver& driver, CUmodule handle) {
  const Module& module = driver.modules[handle];
  for (const auto& [name, function] : module.functions) driver.functions.remove(function);
  driver.platform.unload(module.loaded, api::Call::line());
  driver.modules.remove(handle);
}

void unload_modules(Context& context) {
  Driver& driver = context.driver;
  for (CUmodule handle : driver.modules.owned_by(context)) {
    if (!driver.modules[handle].is_permanent) unload_module(driver, handle);
  }
  for (CUfunction handle : driver.functions.owned_by(context)) {
    driver.functions[handle].settings = {};
  }
}

CUfunction find_function(Driver& driver, CUmodule handle, std::string_view name) {
  Module& module = driver.modules[handle];
  if (const auto known = module.functions.find(name); known != module.functions.end()) {
    return known->second;
  }
  if (!has_kernel(module, name)) return nullptr;
  const auto function = std::make_shared<Function>(Function{module, handle, std::string(name)});
  return module.functions[function->name] = driver.functions.add(function, &module.context);
}

void write_variable(const Module& module, const std::string& name, CUdeviceptr* address,
                    std::size_t* bytes, bool only_managed) {
  const memory::Allocation* const variable = module.loaded.code->variable(name);
  require(variable != nullptr || !has_kernel(module, name), "that is the name of a kernel");
  if (variable == nullptr) fail(CUDA_ERROR_NOT_FOUND, "the module has no variable " + name);
  if (only_managed && variable->kind != memory::Allocation::Kind::kManaged)
    fail(CUDA_ERROR_NOT_FOUND, "the variable " + name + " is not managed");
  store_if_wanted<CUdeviceptr>(address, variable->address);
  store_if_wanted(bytes, variable->size);
}

int function_attribute(const Function& function, CUfunction_attribute attribute) {
  return static_cast<int>(read_attribute(function, attribute));
}

void set_function_attribute(Function& function, CUfunction_attribute attribute, int value) {
  require(value >= 0 || attribute == CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT,
          "the value is negative");
  Function::Settings& settings = function.settings;
  const std::uint32_t most_shared = function.module.context.target().max_shared_bytes_per_block();
  switch (attribute) {
    case CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES:
      if (value + function.kernel().static_shared_bytes > most_shared) {
        fail(CUDA_ERROR_INVALID_VALUE,
             fmt::format("a block can have at most {} KiB of shared memory", most_shared >> 10));
      }
      settings.max_dynamic_shared_bytes = value;
      return;
    case CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT:
      require(value >= -1 && value <= 100, "the value is no percentage");
      settings.shared_carveout = value;
      return;
    case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH:
    case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT:
    case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH:
      settings.required_cluster[attribute - CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH] = value;
      return;
    case CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED:
      settings.allows_large_clusters = value != 0;
      return;
    case CU_FUNC_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE:
      return;
    default:
      fail(CUDA_ERROR_INVALID_VALUE, "that attribute can't be set");
  }
}

void write_parameter_info(const Function& function, std::size_t index, std::size_t* offset,
                          std::size_t* size) {
  const auto& parameters = function.kernel().parameters;
  require(index < parameters.size(), "the kernel has no such parameter");
  store_if_wanted<std::size_t>(offset, parameters[index].offset);
  store_if_wanted<std::size_t>(size, parameters[index].size);
}

}  // namespace gridlock::cuda
