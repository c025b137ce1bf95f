// The wording of the device's own findings: between streams, and between host and device.
#pragma once

#include <cstdint>

#include "device/work.h"
#include "report/finding.h"

namespace gridlock::device {

struct Party {
  const Work& work;
  const memory::Touch& touch;
};

// `first` was submitted before `second`. `offset` is a byte that both touched.
report::Finding stream_race(const Party& first, const Party& second, std::uint64_t offset);

report::Finding host_race(const Party& device, Location host, bool host_writes,
                          std::uint64_t offset);

report::Finding stray_host_access(const memory::Allocation& allocation, Location host,
                                  bool host_writes, std::uint64_t offset);

}  // namespace gridlock::device
