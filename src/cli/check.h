// gridlock check
#pragma once

#include "cli/options.h"

namespace gridlock::cli {

int check(const CheckOptions& options);  // gives the exit code

}  // namespace gridlock::cli
