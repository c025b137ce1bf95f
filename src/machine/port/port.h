// The one way from an instruction to memory.
//
// The port resolves addresses, keeps isolated blocks apart, tells the observers, notes what
// spinning lanes read and change, runs the L1, saves what a write overwrites, and keeps track of
// which bytes are defined. An instruction says only what it does to the bytes. ordering.h has
// fences and waits, and bulk.h the asynchronous operations on many bytes.
//
// An operation's address is its first source, plus its immediate. After any of these calls the
// launch may have ended: the port then touches no more memory, and a read gives zero.
#pragma once

#include "isa/native/formula.h"
#include "machine/execution.h"
#include "machine/port/translate.h"

namespace gridlock::machine::port {

// The handlers of a load into the destinations, and of a store of the sources after the address.
Handler load_handler(const Site& site, ptx::Space space);
Handler store_handler(const Site& site, ptx::Space space);
// Those of loads that a compiled row may hold.
native::Formulas load_formulas();
void store_any(Registers& registers, const Op& op);

// As a load, but each lane reads only its first `lengths` bytes, and gets zeros for the rest.
void load_prefix(Execution& x, const Op& op, const Plane& lengths);
// One lane's byte, for a built-in function. `site` is a load of one generic byte.
u8 load_byte(Execution& x, u32 site, u32 lane, u64 address);

// Up to 16 bytes, zero-extended.
struct Word {
  u64 low = 0;
  u64 high = 0;
  bool operator==(const Word&) const = default;
};

// A value for each lane, side by side.
constexpr u32 kMostLaneBytes = 16;
using LaneValues = std::array<std::byte, kWarpSize * kMostLaneBytes>;

// The planes of an atomic's sources after its address.
using Operands = std::array<const Plane*, 2>;

// An atomic's work on the bytes of an access.
struct Updating {
  const Access& access;
  Operands operands;
  LaneValues* old;             // gets what each lane found, unless it is null
  bool tells_changes = true;   // else all lanes may count as changing memory
  bool is_concurrent = false;  // other threads of the host make updates that commute with these
};
struct Updated {
  LaneMask writes;  // a cas that fails does not
  LaneMask changes;
};
using Update = Updated (*)(const Updating& updating);
// A read, a change and a write that nothing comes between. The old word goes to the destination.
void update(Execution& x, const Op& op, Update change);

// Reads `size` bytes for each of the lanes. The destinations are as undefined as these texels.
void load_texels(Execution& x, const Op& op, const Result<u64>& addresses, LaneMask lanes, u32 size,
                 std::span<Word, kWarpSize> texels);
// The object of this size behind a handle, or null after a fault. `site` is as for load_byte().
const std::byte* load_descriptor(Execution& x, u32 site, u32 lane, u64 handle, u64 size);

// The heap of kernels. A failed allocation gives 0.
u64 allocate(Execution& x, u64 size);
void deallocate(Execution& x, const Op& op, u32 lane, u64 address);

// The words of shared memory that hold barrier objects.
bool next_barrier_words(Execution& x, const Op& op, Addresses& addresses, Access& access);
template <class Visit>
void for_each_barrier_word(Execution& x, const Op& op, Addresses addresses, Visit visit) {
  for (Access access; next_barrier_words(x, op, addresses, access);) visit(access);
}
template <class Visit>
void for_each_barrier_word(Execution& x, const Op& op, Visit visit) {
  for_each_barrier_word(x, op, addresses_of(x, op), visit);
}
u64 read_barrier_word(const Access& access, u32 lane);
void write_barrier_word(Execution& x, const Access& access, u32 lane, u64 word);

// The lanes are about to read an operand that nothing has written.
void read_unwritten_register(Execution& x, const Op& op, u32 operand, LaneMask lanes);

// The lanes are about to change what all blocks share outside memory, and so are not spinning.
// False if the run has stopped, because its blocks were run apart.
bool begin_call(Execution& x);
// With its zero, into the machine's own memory, which no kernel has yet been told of.
void write_text(memory::Allocation& workspace, u64 address, std::string_view text);
// The virtual clock, which like memory can end a spin.
u64 read_clock(Execution& x);

}  // namespace gridlock::machine::port
