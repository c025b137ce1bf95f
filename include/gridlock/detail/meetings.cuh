// Where the two children of a tree's node meet. The first to arrive leaves a note and stops; the
// second takes the note, sees all that the first did, and climbs on.
#pragma once

#include "threads.cuh"

namespace gridlock::detail {

// What a child leaves: 32 bits for its sibling, under a key that keeps the word from being zero.
__device__ inline u64 make_note(u32 parent, u32 payload) { return u64{parent + 1} << 32 | payload; }

// For siblings in one block, which need no fence of GPU scope. Lives in shared memory. A thread
// leaves at most one note, so kNotes, a power of two, is at least the size of the block.
template <u32 kNotes>
class block_meetings {
 public:
  // Called by the whole block, with a barrier before the first meeting.
  __device__ void clear() {
    for (u32 i = thread_rank(); i < kNotes; i += block_size()) notes_[i] = 0;
  }

  // Returns the sibling's note, or 0 after leaving this one at `place`.
  __device__ u64 meet(u64 note, u32& place) {
    const u32 key = note >> 32;
    // Probing by half the table steps over the runs that consecutive numbers fill.
    for (u32 i = key;; i += kNotes / 2 + 1) {
      place = i % kNotes;
      const u64 found = block_claim_acq_rel(&notes_[place], note);
      if (found == 0) return 0;
      if (found >> 32 == key) {
        block_store_relaxed(&notes_[place], kTaken);
        return found;
      }
    }
  }

  // Called with a barrier after the last meeting. If nobody took a note, its sibling is elsewhere.
  __device__ bool taken(u32 place) const { return notes_[place] == kTaken; }

 private:
  static constexpr u64 kTaken = 1;

  u64 notes_[kNotes];
};

// For any siblings, at a word in global memory that is zero before and after. Returns the sibling's
// note, or 0 after leaving this one. A child that finds the note there has no need to release.
template <class Word>
__device__ Word meet_in_grid(Word* word, Word note) {
  Word found = load_relaxed(word);
  if (found == 0) found = exchange_release(word, note);
  if (found == 0) return 0;
  acquire(word);
  store_relaxed(word, 0);
  return found;
}

}  // namespace gridlock::detail
