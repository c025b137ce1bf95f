// Any text is either read as PTX or refused.
#include <cstddef>
#include <cstdint>

#include "../ptx/whole_module.h"
#include "base/unsupported.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    gridlock::test::read_whole_module({data, data + size});
  } catch (const gridlock::Unsupported&) {
    return 0;  // a refusal is a right answer too
  }
  return 0;
}
