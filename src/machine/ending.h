#pragma once

#include <cstdint>

namespace gridlock::machine {

enum class Ending : std::uint8_t {
  kFinished,
  kPostponed,  // it hung, and was undone so that other work can go first
  kHung,
  kIllegalAddress,
  kMisalignedAddress,
  kAssertFailed,
  kTrapped,
};

}  // namespace gridlock::machine
