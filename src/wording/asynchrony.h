// The words for faults of asynchronous operations: copies, tensor maps and wgmma.
#pragma once

#include "wording/narrator.h"

namespace gridlock::wording {

// What a race with such an operation lacks.
struct AsyncGap {
  const char* story;
  const char* advice;
};
AsyncGap describe_async_gap(const Symptom& race);

report::Finding describe_bad_copy(const Narrator& narrator, const machine::Fault& fault);
report::Finding describe_differing_products(const Narrator& narrator, const machine::Fault& fault);

}  // namespace gridlock::wording
