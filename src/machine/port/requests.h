// In rounds, a strong access to global memory takes three steps. Its warp makes a request, and
// waits. In the exchange, the threads that have its addresses serve it. In the next round the warp
// takes the answer, and goes on. See scheduler/rounds.h.
//
// A reduction, an atomic whose result nothing uses, is served likewise. But in a kernel that orders
// nothing its warp goes on at once, or all warps of a round would be at the same address.
#pragma once

#include <vector>

#include "base/arena.h"
#include "machine/port/mail.h"
#include "machine/port/port.h"

namespace gridlock::machine {

struct Reduction : Access {
  port::Update change;
  port::Operands operands;
  bool is_awaited;
};

struct Request : Reduction {
  Registers frame;  // it stays as it is while the warp waits
  const Op* operation;
  LaneMask watched;  // the lanes of which `changed` tells, since they may be spinning
  std::array<bool, kWarpSize> changed;
  alignas(64) port::LaneValues seen;
};

// Those of one thread of the host.
struct Requests {
  Mail* mail = nullptr;
  u32 sender = 0;
  u32 seat = 0;  // that is running
  std::vector<Request*> made;
  Arena arena;
  // What the running seat's reductions of this round will change: the addresses around them.
  std::vector<std::pair<const memory::Allocation*, memory::Range>> reduced;
  // The allocations that any reduction has gone to. They stay out of the TLB.
  std::vector<const memory::Allocation*> ever_reduced;
  u64 reductions = 0;
  u64 repeated_polls = 0;  // lanes that asked for the same address again
  u64 retries = 0;         // those of them that were atomics
  u64 changes = 0;         // lanes served that changed memory
};

namespace port {

inline bool is_request(const Execution& x, const Access& access) {
  return x.port.requests != nullptr && access.site->strong() && access.is_global();
}

// False if the run has stopped, since the plain access may miss a reduction that came before it.
bool follows_reductions(Execution& x, const Access& access);
inline bool may_go_ahead(Execution& x, const Access& access) {
  return x.port.requests == nullptr || x.port.requests->reduced.empty() ||
         follows_reductions(x, access);
}

void request(Execution& x, const Op& op, const Access& access, Update change = nullptr);
// Serves all that was sent to this thread.
void serve_requests(Execution& x);
// The warp must be bound, and becomes ready.
void take_answer(Execution& x, const Request& request);

}  // namespace port
}  // namespace gridlock::machine
