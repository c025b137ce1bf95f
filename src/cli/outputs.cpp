#include "cli/outputs.h"

#include <unistd.h>

#include <cerrno>
#include <exception>

#include "base/files.h"
#include "report/formats/html.h"
#include "report/formats/json.h"
#include "report/formats/sarif.h"
#include "toolchain/build_line.h"

namespace gridlock::cli {

void check_writable(const std::string& file) {
  namespace fs = std::filesystem;
  if (file.empty() || fs::is_other(file)) return;
  // As in "--json app.cu other.cu", where the report's name was forgotten.
  if (toolchain::is_source(file)) {
    throw std::runtime_error(file + " is named like a source file, and will not be overwritten");
  }
  errno = EISDIR;
  if (fs::is_directory(file) || access(fs::absolute(file).parent_path().c_str(), W_OK) != 0) {
    throw_errno("write", file);
  }
}

void write_outputs(const Outputs& outputs, const report::Report& report) {
  std::exception_ptr failure;
  const auto write = [&](const std::string& file, std::string (*writer)(const report::Report&)) {
    try {
      if (!file.empty()) write_file(file, writer(report));
    } catch (const std::system_error&) {
      if (!failure) failure = std::current_exception();
    }
  };
  write(outputs.json, report::to_json_text);
  write(outputs.sarif, report::to_sarif);
  write(outputs.html, report::to_html);
  if (failure) std::rethrow_exception(failure);
}

}  // namespace gridlock::cli
