// Modifiers and operands that the memory instructions share.
#pragma once

#include <optional>
#include <vector>

#include "isa/decode/decoder.h"
#include "machine/isa_names.h"

namespace gridlock::machine {

ptx::Space take_space(Decoder& decoder);  // generic, if none is named
std::optional<Order> take_order(Decoder& decoder);
std::optional<Scope> take_scope(Decoder& decoder);
u32 take_vector_length(Decoder& decoder);
// Eviction priorities, prefetch sizes and cache policies: they change no result.
void take_cache_hints(Decoder& decoder);

inline Typed word(const ptx::Operand& operand) { return {operand, ptx::Type::kU32}; }

// The members of {a, b}, or the operand alone.
std::vector<Typed> elements_of(Decoder& decoder, const ptx::Operand& operand, ptx::Type type,
                               u32 count);

// The address with its offset added: one plane in shared memory, else two.
Typed whole_address(Decoder& decoder, const ptx::Operand& operand, ptx::Space space);

// Decoder::emit_at_site(), for a site that is described beforehand.
void emit_described(Decoder& decoder, Site site, Control control, Handler run,
                    const std::vector<Typed>& destinations, const std::vector<Typed>& sources,
                    u64 immediate = 0);

// Adds an operation that touches memory. Its first source is the address, and its immediate the
// offset. `site` needs no space.
void emit_access(Decoder& decoder, Site site, Handler run, const std::vector<Typed>& destinations,
                 const AddressOperand& address, std::vector<Typed> values = {});

}  // namespace gridlock::machine
