#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "memory/address_space.h"
#include "ptx/module.h"

namespace gridlock::isa {

class InstructionSet;
class Module;
struct Program;

// A kernel, decoded.
struct Kernel {
  struct Parameter {
    std::uint32_t offset;  // in Launch::arguments
    std::uint32_t size;
  };

  std::string name;  // demangled, without parameters
  const ptx::Function* declaration = nullptr;
  std::vector<Parameter> parameters;
  std::uint32_t argument_bytes = 0;
  std::uint32_t static_shared_bytes = 0;
  std::uint32_t local_bytes = 0;
  bool synchronizes = false;  // it may release to, acquire from or wait for another launch
  Module* module = nullptr;
  std::shared_ptr<const Program> program;
};

// PTX modules, linked by name and loaded: their variables have memory and their initial values.
class Module {
 public:
  // Gives memory to a .global or .const variable.
  using Allocate = std::function<memory::Allocation&(const ptx::Variable&)>;

  // A `twin` is the same code on another device, and lends its managed variables.
  Module(std::vector<std::shared_ptr<const ptx::Module>> parts,
         const InstructionSet& instruction_set, const Allocate& allocate,
         const Module* twin = nullptr);
  ~Module();

  // Both take the name in the PTX, and give null if there is none.
  memory::Allocation* variable(std::string_view name) const;
  const Kernel* kernel(std::string_view name);  // decodes it on first use
  const Kernel* kernel_at(std::uint64_t address);

  struct Linked;
  const Linked& linked() const { return *linked_; }

 private:
  std::unique_ptr<Linked> linked_;
};

}  // namespace gridlock::isa
