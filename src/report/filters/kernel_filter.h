#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace gridlock::report {

// Whether --kernel chooses a kernel: the expression (ECMAScript) matches part of its name. Template
// arguments match with or without blanks, and numbers with or without their suffixes.
using KernelFilter = std::function<bool(std::string_view)>;
KernelFilter make_kernel_filter(const std::string& expression);  // throws std::runtime_error

}  // namespace gridlock::report
