#include "run/sharing_watch.h"

#include <algorithm>

namespace gridlock::run {

void SharingWatch::begin(check::Predictor& predictor) {
  predictor_ = &predictor;
  pages_.clear();
  arena_.clear();
}

void SharingWatch::on_access(const machine::Access& access) {
  if (!access.is_global()) return;
  const check::Predictor::Advice advice = predictor_->advise(access);
  if (advice == check::Predictor::Advice::kSkip) return;
  if (advice == check::Predictor::Advice::kMispredicted)
    return stop_run(machine::Interruption::kMispredicted);
  access.for_each_range([&](u64 offset, u64 length) {
    for (u64 at = access.allocation->address + offset, end = at + length; at < end;
         at = at / 64 * 64 + 64) {
      Page*& page = pages_[at / 64 / kPageWords];
      if (page == nullptr) page = arena_.take_zeroed<Page>(1);
      const u64 bytes = ~u64{0} >> (64 - std::min(end - at, 64 - at % 64)) << at % 64;
      auto& words = access.writes != 0 ? page->written : page->read;
      words[at / 64 % kPageWords] |= bytes;
    }
  });
}

bool SharingWatch::conflict(std::span<const SharingWatch* const> watches) {
  FlatMap<Page> earlier;
  for (const SharingWatch* const watch : watches) {
    for (const auto& [address, own] : watch->pages_) {
      Page& others = earlier[address];
      u64 shared = 0;
      for (u64 i = 0; i < kPageWords; ++i) {
        shared |= (own->written[i] & (others.read[i] | others.written[i])) |
                  (own->read[i] & others.written[i]);
        others.read[i] |= own->read[i];
        others.written[i] |= own->written[i];
      }
      if (shared != 0) return true;
    }
  }
  return false;
}

}  // namespace gridlock::run
