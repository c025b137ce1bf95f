#include "isa/analysis/local_arrays.h"

#include <algorithm>
#include <utility>

namespace gridlock::isa {
namespace {

using ptx::Instruction;
using ptx::Operand;

// What a register holds.
struct Provenance {
  enum class Kind : u8 {
    kUnwritten,
    kNumber,  // or an address of something else
    kDepot,
    kArray,
    kUnknown,  // it depends on local addresses in some other way
  };
  Kind kind = Kind::kUnwritten;
  u32 offset = 0;  // of an array, in the depot
  bool operator==(const Provenance&) const = default;
};
using enum Provenance::Kind;

Provenance join(Provenance a, Provenance b) {
  return a.kind == kUnwritten ? b : b.kind == kUnwritten || a == b ? a : Provenance{kUnknown};
}

Provenance sum(Provenance a, Provenance b) {
  if (a.kind < b.kind) std::swap(a, b);
  return a.kind == kDepot || b.kind >= kDepot ? Provenance{kUnknown} : a.kind == kNumber ? b : a;
}

class Depot {
 public:
  Depot(const ptx::Body& body, u32 variable)
      : variable_(variable), registers_(body.registers.size()) {
    // Each register can change only twice.
    for (bool changed = true; changed;) {
      changed = false;
      for (const Instruction& instruction : body.instructions) changed |= update(instruction);
    }
  }

  Provenance of(const Operand& operand) const {
    if (operand.kind == Operand::Kind::kRegister) return registers_[operand.index];
    if (operand.kind != Operand::Kind::kVariable || operand.index != variable_) return {kNumber};
    return {operand.value == 0 ? kDepot : kUnknown};
  }

  std::set<u32> starts;

 private:
  bool update(const Instruction& instruction) {
    if (instruction.operands.size() < 2 || instruction.opcode == "st") return false;
    const Provenance value = result_of(instruction);
    bool changed = false;
    const auto assign = [&](const Operand& operand) {
      if (operand.kind != Operand::Kind::kRegister) return;
      const Provenance joined = join(registers_[operand.index], value);
      changed |= std::exchange(registers_[operand.index], joined) != joined;
    };
    assign(instruction.operands[0]);
    if (instruction.operands[0].kind != Operand::Kind::kAddress)
      std::ranges::for_each(instruction.operands[0].elements, assign);
    return changed;
  }

  Provenance result_of(const Instruction& instruction) {
    const std::span<const Operand> sources = std::span(instruction.operands).subspan(1);
    const std::string& opcode = instruction.opcode;
    const Provenance first = of(sources[0]), last = of(sources.back());
    if (opcode == "mov" && sources[0].kind != Operand::Kind::kVector) return first;
    // Only the depot's own address marks arrays: the compiler folds members' offsets into the
    // generic one.
    if (opcode == "cvta") return first.kind == kDepot ? Provenance{kUnknown} : first;
    if (opcode == "add" && first.kind == kDepot && sources.back().kind == Operand::Kind::kInteger) {
      return {kArray, *starts.insert(sources.back().value).first};
    }
    if (opcode == "add") return sum(first, last);
    if (opcode == "selp" && sources.size() == 3) return join(first, of(sources[1]));
    if (opcode == "sub" && last.kind <= kNumber) return sum(first, last);
    if (opcode == "mad" && sources.size() == 3 &&
        std::max(first.kind, of(sources[1]).kind) <= kNumber)
      return sum({kNumber}, last);
    const auto is_local = [&](const Operand& source) { return of(source).kind >= kDepot; };
    const bool depends = std::ranges::any_of(sources, [&](const Operand& source) {
      return is_local(source) || (source.kind == Operand::Kind::kVector &&
                                  std::ranges::any_of(source.elements, is_local));
    });
    return {depends && opcode != "setp" ? kUnknown : kNumber};
  }

  u32 variable_;
  std::vector<Provenance> registers_;
};

}  // namespace

void bound_local_arrays(const Code& code, const Lowering& lowering, Program& program) {
  const ptx::Body& body = lowering.body();
  const auto variable = std::ranges::find_if(body.variables, [](const ptx::Variable& declared) {
    return declared.space == ptx::Space::kLocal && declared.name.starts_with("__local_depot");
  });
  if (variable == body.variables.end()) return;
  const Operand name{.kind = Operand::Kind::kVariable,
                     .index = static_cast<u32>(variable - body.variables.begin())};
  const LocalRange frame = lowering.local_range(name).value();
  const Depot depot(body, name.index);
  for (const Step& step : code.steps) {
    if (!step.has_site || (step.op.opcode != Opcode::kLd && step.op.opcode != Opcode::kSt))
      continue;
    const std::vector<Operand>& operands = step.statement->operands;
    const auto address = std::ranges::find(operands, Operand::Kind::kAddress, &Operand::kind);
    if (address == operands.end() || address->elements.size() != 1) continue;
    const Provenance source = depot.of(address->elements[0]);
    if (source.kind != kArray || source.offset >= frame.size) continue;
    const auto next = depot.starts.upper_bound(source.offset);
    // Local memory lies word by word, so an array's bounds start at one.
    SiteFacts& facts = program.facts[step.op.site];
    facts.array_offset = frame.offset + source.offset / 4 * 4;
    facts.array_bytes = std::min(next != depot.starts.end() ? *next : frame.size, frame.size) -
                        source.offset / 4 * 4;
  }
}

}  // namespace gridlock::isa
