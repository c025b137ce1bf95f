#include "isa/link/module.h"

#include <algorithm>
#include <cstring>

#include "isa/addresses.h"
#include "isa/decode/compile.h"
#include "isa/link/linked.h"
#include "report/frames.h"

namespace gridlock::isa {
namespace {

constexpr u32 kFunctionStride = 16;

// Null if an earlier part has defined the name already, as happens with templates.
Symbol* define(Module::Linked& linked, const ptx::Module& part, std::string_view name,
               ptx::Linkage linkage) {
  auto& names = linkage == ptx::Linkage::kInternal ? linked.internal[&part] : linked.exported;
  const auto [entry, is_new] = names.try_emplace(name);
  if (!is_new) return nullptr;
  return entry->second = &linked.symbols.emplace_back(Symbol{.part = &part});
}

void initialise(const Module::Linked& linked, const Symbol& symbol) {
  const ptx::Variable& variable = *symbol.variable;
  memory::Allocation& allocation = *symbol.allocation;
  std::ranges::copy(std::as_bytes(std::span(variable.initialiser)), allocation.data);
  for (const ptx::Relocation& relocation : variable.relocations) {
    const Symbol* const target = linked.find(symbol.part, relocation.symbol);
    // What no part defines stays null, and is refused only if a thread follows it.
    const u64 address = target != nullptr ? target->address + relocation.addend : 0;
    const u64 bytes = address >> 8 * relocation.first_byte;
    std::memcpy(allocation.data + relocation.offset, &bytes, relocation.bytes);
  }
  allocation.defined.define(0, allocation.size);
  allocation.defined.settle();
}

}  // namespace

const Symbol* Module::Linked::find(const ptx::Module* part, std::string_view name) const {
  for (const auto& [owner, names] : internal) {
    const auto found = owner == part ? names.find(name) : names.end();
    if (found != names.end()) return found->second;
  }
  if (const auto found = exported.find(name); found != exported.end()) return found->second;
  if (part != nullptr) return nullptr;
  for (const auto& any : parts) {
    if (const Symbol* const symbol = find(any.get(), name)) return symbol;
  }
  return nullptr;
}

Module::Module(std::vector<std::shared_ptr<const ptx::Module>> parts,
               const InstructionSet& instruction_set, const Allocate& allocate, const Module* twin)
    : linked_(std::make_unique<Linked>()) {
  linked_->instruction_set = &instruction_set;
  linked_->parts = std::move(parts);
  for (const auto& part : linked_->parts) {
    for (const ptx::Variable& variable : part->variables()) {
      const bool shared = variable.space == ptx::Space::kShared;
      const bool external = variable.linkage == ptx::Linkage::kExtern;
      if (external && !(shared && variable.size == 0)) continue;
      Symbol* const symbol = define(*linked_, *part, variable.name,
                                    external ? ptx::Linkage::kInternal : variable.linkage);
      if (symbol == nullptr) continue;
      symbol->variable = &variable;
      if (shared) continue;
      const bool is_lent = twin != nullptr && variable.managed;
      symbol->allocation = is_lent ? twin->variable(variable.name) : &allocate(variable);
      symbol->allocation->name = report::short_name(variable.name);
      symbol->address = symbol->allocation->address;
    }
    for (const ptx::Function& function : part->functions()) {
      if (!function.is_defined) continue;
      Symbol* const symbol = define(*linked_, *part, function.name, function.linkage);
      if (symbol == nullptr) continue;
      symbol->function = &function;
      symbol->address = in_window(kFunctionWindow, kFunctionStride * linked_->symbols.size());
    }
  }
  for (const Symbol& symbol : linked_->symbols) {
    if (symbol.allocation != nullptr && (twin == nullptr || !symbol.variable->managed))
      initialise(*linked_, symbol);
  }
}

Module::~Module() = default;

memory::Allocation* Module::variable(std::string_view name) const {
  const Symbol* const symbol = linked_->find(nullptr, name);
  return symbol != nullptr ? symbol->allocation : nullptr;
}

const Kernel* Module::kernel_at(u64 address) {
  const u64 index = static_cast<u32>(address) / kFunctionStride - u64{1};
  if (index >= linked_->symbols.size()) return nullptr;
  const Symbol& symbol = linked_->symbols[index];
  return symbol.function != nullptr && symbol.address == address ? kernel(symbol.function->name)
                                                                 : nullptr;
}

const Kernel* Module::kernel(std::string_view name) {
  if (const auto known = linked_->kernels.find(name); known != linked_->kernels.end()) {
    return &known->second;
  }
  const Symbol* const symbol = linked_->find(nullptr, name);
  if (symbol == nullptr || symbol->function == nullptr || !symbol->function->is_kernel) {
    return nullptr;
  }
  Kernel kernel;
  kernel.name = report::short_name(name);
  kernel.declaration = symbol->function;
  kernel.module = this;
  for (const ptx::Variable& parameter : symbol->function->parameters) {
    // On a pointer, .align speaks of what it points to.
    const u64 alignment = parameter.pointee ? parameter.size : parameter.alignment;
    const u64 offset = round_up(kernel.argument_bytes, std::max<u64>(alignment, 1));
    kernel.parameters.push_back({static_cast<u32>(offset), static_cast<u32>(parameter.size)});
    kernel.argument_bytes = offset + parameter.size;
  }
  kernel.program = compile(kernel, {});
  kernel.local_bytes = kernel.program->routines[0].local_bytes;
  for (const SharedArray& array : kernel.program->shared_arrays) {
    if (array.kind == SharedArray::Kind::kStatic) kernel.static_shared_bytes += array.size;
  }
  kernel.synchronizes = std::ranges::any_of(kernel.program->sites, [](const Site& site) {
    return site.scope >= Scope::kGpu && site.space != ptx::Space::kShared &&
           (site.acquires() || site.releases() || (site.facts->polled && site.strong()));
  });
  return &linked_->kernels.emplace(name, std::move(kernel)).first->second;
}

}  // namespace gridlock::isa
