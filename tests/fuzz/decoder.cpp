// Every kernel of any text that is read as PTX is either decoded or refused.
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

#include "base/unsupported.h"
#include "isa/link/module.h"
#include "machine/instructions/instruction_set.h"
#include "memory/address_space.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace gridlock;
  memory::AddressSpace space;
  const auto allocate = [&](const ptx::Variable& variable) -> memory::Allocation& {
    if (variable.size > 1 << 20) throw Unsupported("that would only make the fuzzer slow");
    return space.allocate(variable.size + 1, memory::Allocation::Kind::kVariable);
  };
  try {
    const auto text = std::make_shared<const ptx::Module>(std::string(data, data + size));
    isa::Module module({text}, machine::instruction_set(), allocate);
    for (const ptx::Function& function : text->functions()) module.kernel(function.name);
  } catch (const Unsupported&) {
    return 0;  // a refusal is a right answer too
  }
  return 0;
}
