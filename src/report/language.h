// Where the languages differ in what is a fault, or in what could mend one.
#pragma once

#include <array>

#include "report/finding.h"

namespace gridlock::report {

struct LanguageRules {
  bool has_warp_sync;
  bool barriers_must_be_uniform;  // all threads of a block, at the same barrier
  bool barriers_name_memory;      // so one for shared memory is not one for global memory
  bool commands_have_wait_lists;
};

constexpr LanguageRules rules_of(Language language) {
  constexpr auto kRules = std::to_array<LanguageRules>({
      /* CUDA */ {true, false, false, false},
      /* OpenCL */ {false, true, true, true},
  });
  return kRules.at(static_cast<std::size_t>(language));
}

}  // namespace gridlock::report
