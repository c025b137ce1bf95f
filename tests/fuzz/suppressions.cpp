#include "report/filters/suppressions.h"

#include <stdexcept>

#include "report/formats/printable.h"

// The input is read both as a suppression file and as a source with comments.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace gridlock::report;
  const std::string text(reinterpret_cast<const char*>(data), size);
  Sources sources;
  sources.add("app.cu", text);
  const Finding finding{.kernel = "sum<int>", .locations = {{.file = "app.cu", .line = 2}}};
  Suppressions({}).match(finding, sources);
  try {
    Suppressions(parse_suppressions(text, "input")).match(finding, sources);
  } catch (const std::runtime_error& error) {
    printable(error.what());
  }
  return 0;
}
