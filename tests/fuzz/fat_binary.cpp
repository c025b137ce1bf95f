// Any bytes either give PTX or are refused.
#include <cstddef>
#include <cstdint>

#include "base/unsupported.h"
#include "ptx/fatbin.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    gridlock::ptx::ptx_in_fat_binary(std::as_bytes(std::span(data, size)));
  } catch (const gridlock::Unsupported&) {
    return 0;  // a refusal is a right answer too
  }
  return 0;
}
