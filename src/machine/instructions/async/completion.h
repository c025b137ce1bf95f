// How asynchronous operations end: in groups, or with a phase of an mbarrier.
#pragma once

#include "isa/decode/decoder.h"
#include "machine/execution.h"

namespace gridlock::machine {

// commit_group, wait_group and wait_all. False if the instruction is none of them.
bool decode_groups(Decoder& decoder, Async kind);
// cp.async.mbarrier.arrive.
void decode_arrival_of_copies(Decoder& decoder);

// For st.async and red.async: their modifiers, and the bytes that they count at their mbarrier.
bool take_async_store(Decoder& decoder);
void emit_completion(Decoder& decoder, const ptx::Operand& barrier, ptx::Space space, u32 bytes);

// One lane's latest bulk copy has brought so many bytes to each of the mbarriers, which it reaches
// at `site`.
u32 add_completion_site(Decoder& decoder);
void complete_bytes(Execution& x, const Op& op, u32 site, u32 lane, std::span<const u32> barriers,
                    u32 bytes);

}  // namespace gridlock::machine
