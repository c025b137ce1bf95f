// What nvcc's start-up code registers. A fat binary becomes a module of each context that uses it.
#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "api/cuda/modules.h"
#include "api/cudart/call.h"

namespace gridlock::cudart {

struct FatBinary {
  const void* wrapper = nullptr;  // first, since the program's handle points at it
  std::vector<std::pair<void**, std::string>> managed_pointers{};
  std::map<const Context*, CUmodule> modules{};  // some may have gone in a reset
};

FatBinary& register_fat_binary(const void* wrapper);
void unregister_fat_binary(const FatBinary& binary);
void register_function(FatBinary& binary, const void* host_function, const char* name);
void register_variable(FatBinary& binary, const void* host_variable, const char* name);
CUkernel kernel_handle(const void* host_function);

CUmodule module_of(Context& current, FatBinary& binary);

// These are the current context's, and load the module if they must.
// In the place of a host function, a program may give the handle of a kernel or of a function.
CUfunction function_handle(const void* host_function);
Function& function_at(const void* host_function);
const memory::Allocation& variable_at(const void* host_variable);

}  // namespace gridlock::cudart
