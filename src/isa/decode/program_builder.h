// What the functions of one kernel share while they are decoded.
#pragma once

#include <map>
#include <span>
#include <vector>

#include "isa/link/linked.h"
#include "isa/program.h"

namespace gridlock::isa {

class ProgramBuilder {
 public:
  ProgramBuilder(const Kernel& kernel, Program& program) : kernel_(kernel), program_(program) {}

  const Kernel& kernel() const { return kernel_; }
  const Module::Linked& linked() const { return kernel_.module->linked(); }
  const InstructionSet& instruction_set() const { return *linked().instruction_set; }
  Program& program() { return program_; }

  Slot constant(const std::vector<Constant>& planes);
  Slot literal(u64 bits, u32 planes);
  u32 shared_array(const ptx::Variable& variable);
  u32 reserved_shared_array();

  // Has the function decoded too. They are numbered as they are asked for.
  void need(const Symbol& function);
  const std::vector<const Symbol*>& needed() const { return needed_; }

 private:
  u32 find_or_add(const ptx::Variable* key, SharedArray array);

  const Kernel& kernel_;
  Program& program_;
  std::map<std::vector<Constant>, Slot> constants_;
  std::map<const ptx::Variable*, u32> arrays_;
  std::vector<const Symbol*> needed_;
};

}  // namespace gridlock::isa
