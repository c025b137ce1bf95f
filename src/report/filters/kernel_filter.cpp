#include "report/filters/kernel_filter.h"

#include <regex>
#include <stdexcept>

namespace gridlock::report {

KernelFilter make_kernel_filter(const std::string& expression) try {
  return [pattern = std::regex(expression)](std::string_view kernel) {
    return std::regex_search(kernel.begin(), kernel.end(), pattern);
  };
} catch (const std::regex_error& error) {
  throw std::runtime_error("--kernel: '" + expression +
                           "' is not a regular expression: " + error.what());
}

}  // namespace gridlock::report
