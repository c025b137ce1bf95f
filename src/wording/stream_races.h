// The findings for what is wrong between operations, and between them and the host.
#pragma once

#include <string_view>

#include "check/conflict.h"
#include "report/finding.h"
#include "report/sources.h"

namespace gridlock::wording {

// The first access is an operation's, and the second another's or the host's.
report::Finding describe_stream_race(const check::Conflict& conflict, const report::Sources& files);

// The host touched memory that only the device can reach.
report::Finding stray_host_access(const memory::Allocation& allocation, Location host,
                                  bool host_writes, u64 offset);

inline constexpr std::string_view kHostAccessesUnchecked =
    "the host used pages that it shares with running work too often to follow; some of its "
    "accesses to managed or pinned memory were not checked";

}  // namespace gridlock::wording
