// Keeps an unchecked launch's rounds the same for any number of threads, without the race detector.
// If a cluster wrote plainly what another touched in the same round, one thread runs them again.
#pragma once

#include "base/arena.h"
#include "base/flat_map.h"
#include "check/races/predictor.h"
#include "machine/observer.h"
#include "machine/port/mail.h"

namespace gridlock::run {

class RoundWatch final : public machine::Observer {
 public:
  void begin(check::Predictor& predictor, machine::Mail& mail, u32 thread);
  bool has_conflict() const { return has_conflict_; }

  void on_access(const machine::Access& access) override;
  bool allows_tlb_entry(const machine::Access& access, memory::Range& range) override {
    return !access.is_global() || predictor_->skips_loads(access, range);
  }
  bool needs_order_of_requests() const override { return false; }
  void on_computation() override;
  void on_exchange() override;

 private:
  struct Posted : machine::Access {
    u32 seat;
  };
  // A bit for each of 64 bytes.
  struct Bytes {
    u32 seat;  // the latest
    u64 touched_by_it;
    u64 written_by_it;
    u64 touched_before;
    u64 written_before;
  };

  void add(u64 address, u32 size, bool writes, u32 seat);

  check::Predictor* predictor_ = nullptr;
  machine::Mail* mail_ = nullptr;
  u32 thread_ = 0;
  Arena posted_;
  FlatMap<Bytes> bytes_;  // by address
  bool has_conflict_ = false;
};

}  // namespace gridlock::run
