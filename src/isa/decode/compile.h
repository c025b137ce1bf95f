#pragma once

#include <memory>
#include <vector>

#include "isa/decode/amendments.h"
#include "isa/link/module.h"
#include "isa/program.h"

namespace gridlock::isa {

std::shared_ptr<const Program> compile(const Kernel& kernel, const Amendments& amendments);

}  // namespace gridlock::isa
