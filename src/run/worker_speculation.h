// One thread's side of the speculation. It tests for itself that a range is written only once, so
// the checks are told to skip such stores.
#pragma once

#include "run/speculation.h"
#include "run/written_bytes.h"

namespace gridlock::run {

class WorkerSpeculation final : public check::Predictor {
 public:
  void begin(Speculation& shared) {
    shared_ = &shared;
    written_.clear();
  }
  const WrittenBytes& written() const { return written_; }
  void release_memory() { written_.clear(); }

  // It must be asked once about a plain store, and no more.
  Advice advise(const machine::Access& access) override {
    switch (shared_->guess(access)) {
      case Speculation::Guess::kHarmless:
        return Advice::kSkip;
      case Speculation::Guess::kNone:
        return Advice::kRecord;
      case Speculation::Guess::kWrittenOnce:
        if (written_.add(access)) return Advice::kSkip;
        shared_->found_rewrite();
        break;
      case Speculation::Guess::kWrong:
        break;
    }
    return Advice::kMispredicted;
  }
  bool skips_loads(const machine::Access& access, memory::Range& range) override {
    return shared_->skips_loads(access, range);
  }
  bool may_guess_at(u32 site) override { return shared_->may_guess_at(site); }
  void guessed_wrong_at(u32 site) override { shared_->guessed_wrong_at(site); }
  bool may_screen() const override { return shared_->may_screen(); }
  void failed_screen() override { shared_->failed_screen(); }
  bool may_ignore_readers() const override { return shared_->may_ignore_readers(); }
  void needed_readers() override { shared_->needed_readers(); }

 private:
  Speculation* shared_ = nullptr;
  WrittenBytes written_;
};

}  // namespace gridlock::run
