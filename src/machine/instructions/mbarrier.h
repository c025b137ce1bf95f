#pragma once

#include "machine/access.h"

namespace gridlock::machine {

// The site of an operation on an mbarrier.
Site mbarrier_site(Site::Kind kind, Order order);

BarrierId meeting_at(const Access& access, u32 lane);

// Counts arrivals and expected bytes, which may be negative, and ends the phase when none of
// either is left. Returns the state before.
u64 update_mbarrier(Execution& x, const Access& access, u32 lane, u32 arrivals, s32 bytes);

// Calls visit(access) for the mbarriers that are the operation's first source.
template <class Visit>
void for_each_mbarrier(Execution& x, const Op& op, Visit visit) {
  const LaneMask faulted = for_each_access(x, addresses_of(x, op), [&](const Access& access) {
    if (access.owner == nullptr) {
      x.outcome.faults.add({.kind = Fault::Kind::kRestricted,
                            .at = x.place(op.site, first_lane(access.lanes)),
                            .subject = {.size = access.size}});
      throw LaunchEnds{Ending::kIllegalAddress};
    }
    x.tell(access);
    visit(access);
  });
  if (faulted != 0) throw LaunchEnds{Ending::kIllegalAddress};
}

}  // namespace gridlock::machine
