// Keeps an unchecked launch's results the same for any number of threads, without the race
// detector. Each thread notes the bytes that it reads and writes. If one wrote what another
// touched, one thread runs the launch again.
#pragma once

#include <span>

#include "base/arena.h"
#include "base/flat_map.h"
#include "check/races/predictor.h"
#include "machine/observer.h"

namespace gridlock::run {

class SharingWatch final : public machine::Observer {
 public:
  void begin(check::Predictor& predictor);
  static bool conflict(std::span<const SharingWatch* const> watches);

  void on_access(const machine::Access& access) override;
  bool allows_tlb_entry(const machine::Access& access, memory::Range& range) override {
    return !access.is_global() || predictor_->skips_loads(access, range);
  }

 private:
  static constexpr u64 kPageWords = 64;  // each of a bit for 64 bytes

  struct Page {
    u64 read[kPageWords];
    u64 written[kPageWords];
  };

  check::Predictor* predictor_ = nullptr;
  FlatMap<Page*> pages_;  // by address
  Arena arena_;
};

}  // namespace gridlock::run
