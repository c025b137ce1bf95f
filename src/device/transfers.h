// The commands that the device carries out itself: copies, fills and library routines.
#pragma once

#include "device/work.h"
#include "memory/address_space.h"

namespace gridlock::device {

// At submission: finds the command's allocations, and stages a copy's source if `may_wait`.
void bind_memory(Work& work, const memory::AddressSpace& memory, bool may_wait);

// The exact bytes of a bound command that is no launch. Its touches have no location.
memory::Footprint footprint_of_transfer(const Work& work);

// Likewise for the pageable memory that a copy borrows, as if all addresses were one allocation.
memory::Footprint borrowed_by(const Work& work);

// Carries out a bound copy, fill, routine or claim, unless its memory has been freed since.
// Returns the time that it took on the virtual clock.
std::uint64_t run_transfer(const Work& work);

// Where each row of the box lies in its allocation.
std::vector<memory::Range> rows_of(const memory::Allocation& allocation, const Place& place,
                                   const Extent& extent);

}  // namespace gridlock::device
