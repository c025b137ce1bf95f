// Tells a spin from a computation. Lanes that go round a loop and leave their registers and all
// memory as they were will do so for ever, unless something that they read changes: they sleep
// until it does. When nothing is awake, the hang is proved.
#pragma once

#include "machine/execution.h"

namespace gridlock::machine {

enum class Iteration : u8 {
  kWorking,
  kIdle,  // it polled the same again, but may be counting
  kAsleep,
};

// The bound group branches to the start of `loop`. A loop that doesn't poll is looked at only if
// `sampled`, and then for as long as it repeats itself.
Iteration finish_iteration(Execution& x, const Loop& loop, bool sampled);

// These are for a warp that has spin loops. Call note_write before the bytes change.
// `seen` has the lanes' values side by side, if they are no longer those in memory.
void note_read(Execution& x, const Access& access, const std::byte* seen = nullptr);
void note_changes(Warp& warp, const Access& access,
                  LaneMask lanes);  // that a strong write has made
void note_write(Execution& x, const Access& access, u32 lane, const std::byte* bytes);
void note_effect(Warp& warp, LaneMask lanes);     // a change that no watch would show
void note_warp_sync(Warp& warp, LaneMask lanes);  // of these lanes, among themselves
void note_barrier(Warp& warp);
void forget_deeper_spins(Warp& warp, const Group& group);

// Sets Warp::is_quiet, which the warp's next change to memory clears.
void ask_if_quiet(Warp& warp, bool asks);

// The innermost spin loop that the group is in, or null.
const SpinLoop* spin_around(const Warp& warp, const Group& group);

// The spin of the idle loop that the warp's running lanes are in, or null if any are at work.
const SpinLoop* idle_spin(const Warp& warp, bool lockstep);

// Wakes the groups whose watched bytes have changed. True if there was one.
bool wake_if_changed(Warp& warp);

// That of the lane's group; null also if the lane has exited.
const SpinLoop* spin_of(const Warp& warp, u32 lane);
// The size of the word that it polls, up to 8.
u32 polled_bytes(const Program& program, const SpinLoop& spin);

}  // namespace gridlock::machine
