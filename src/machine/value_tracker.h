// The interface of a check that shadows values, as Valgrind's Memcheck does.
//
// Following every operation is slow, so it starts only when the tracker calls
// Execution::instrument_block(). Until then it hears only of reads that may be undefined.
#pragma once

#include "machine/port/access.h"

namespace gridlock::machine {

struct Execution;

class ValueTracker {
 public:
  virtual ~ValueTracker() = default;

  // Whether each block is instrumented from its start.
  virtual bool follows_every_block() const { return false; }

  // These come only in an instrumented block.
  virtual void before_guard(Execution& x, const Op& op) = 0;
  virtual void before_operation(Execution& x, const Op& op) = 0;
  // Lanes ran it together from different places, so before_operation() was not called.
  virtual void after_joint_operation(Execution& x, const Op& op) = 0;
  virtual void on_argument_passed(const Warp&, u32 /*to_word*/, u32 /*from_word*/, LaneMask) {}
  // True if the value is not all defined, and the tracker has marked the bytes itself.
  virtual bool on_store(Execution&, const Op&, const Access&) { return false; }

  // These come where some of the bytes read may be undefined. An update and a copy mark what
  // they write.
  virtual void on_load(Execution&, const Op&, const Access&) {}
  virtual void on_texel_load(Execution&, const Op&, const Access&) {}
  virtual void on_builtin_read(Execution&, const Access&) {}
  virtual void on_update(Execution&, const Op&, const Access&) {}
  virtual void on_copy(Execution&, const Actor& /*writer*/, MemoryPlace /*to*/,
                       MemoryPlace /*from*/, u32 /*length*/) {}
  // A bulk reduction computes with them.
  virtual void on_bulk_use(Execution&, const Actor& /*reader*/, MemoryPlace /*from*/,
                           u32 /*length*/) {}
  // The destination stands for a factor of wgmma, which has this undefined byte.
  virtual void on_undefined_factor(Execution&, const Op&, MemoryPlace /*byte*/) {}

  virtual void on_unwritten_register(Execution&, const Op&, u32 /*operand*/, LaneMask) {}
  // These come in a program with local variables: those of a call start unwritten.
  virtual void on_call(const Warp&, const CallFrame&, LaneMask) {}
  virtual void on_local_write(const LocalAccess&) {}
  virtual bool reads_unwritten(const LocalAccess&) { return false; }  // if so, on_load() follows

  // Before a shuffle, and after it if it gave any: the lanes whose source takes no part.
  virtual LaneMask lanes_without_source(const Execution&, const Op&) { return 0; }
  virtual void on_absent_source(Execution&, const Op&, LaneMask) {}
};

}  // namespace gridlock::machine
