#include "isa/program.h"

namespace gridlock::isa {

void Invariants::compute(Plane* bank, const Plane* constants) const {
  auto* const own = reinterpret_cast<std::byte*>(bank);
  Registers registers{{own, reinterpret_cast<std::byte*>(const_cast<Plane*>(constants)), own, own},
                      kAllLanes,
                      true};
  for (const auto& [decoded, operands] : steps) {
    Op op = decoded;
    op.operands = operands.data();
    op.run(registers, op);
  }
}

bool leads_to(const Program& program, u32 from, u32 to) {
  std::vector<bool> seen(program.ops.size());
  std::vector<u32> open{from};
  while (!open.empty()) {
    const u32 pc = open.back();
    open.pop_back();
    if (pc == to) return true;
    if (seen[pc]) continue;
    seen[pc] = true;
    const Op& op = program.ops[pc];
    const bool jumps = op.control == Control::kBranch || op.control == Control::kLoop;
    const bool leaves = op.control == Control::kExit || op.control == Control::kReturn;
    if (jumps) open.push_back(target_of(op));
    if (op.guarded || !(jumps || leaves)) open.push_back(pc + 1);
  }
  return false;
}

}  // namespace gridlock::isa
