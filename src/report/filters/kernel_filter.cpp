#include "report/filters/kernel_filter.h"

#include <regex>
#include <stdexcept>

namespace gridlock::report {
namespace {

std::string replaced(const std::string& text, const char* pattern, const char* by) {
  return std::regex_replace(text, std::regex(pattern), by);
}

}  // namespace

KernelFilter make_kernel_filter(const std::string& expression) try {
  return [pattern = std::regex(expression)](std::string_view kernel) {
    const auto matches = [&](const std::string& name) {
      const std::string closed = replaced(name, " >", ">");
      return std::regex_search(name, pattern) || std::regex_search(closed, pattern) ||
             std::regex_search(replaced(closed, ", ", ","), pattern);
    };
    const std::string name(kernel);
    return matches(name) || matches(replaced(name, R"(\b(\d+)[ul]+\b)", "$1"));
  };
} catch (const std::regex_error& error) {
  throw std::runtime_error("--kernel: '" + expression +
                           "' is not a regular expression: " + error.what());
}

}  // namespace gridlock::report
