#include "run/round_watch.h"

#include <algorithm>
#include <utility>

namespace gridlock::run {

void RoundWatch::begin(check::Predictor& predictor, machine::Mail& mail, u32 thread) {
  predictor_ = &predictor;
  mail_ = &mail;
  thread_ = thread;
  has_conflict_ = false;
}

void RoundWatch::on_access(const machine::Access& access) {
  if (!access.is_global()) return;
  const check::Predictor::Advice advice = predictor_->advise(access);
  if (advice == check::Predictor::Advice::kMispredicted)
    return stop_run(machine::Interruption::kMispredicted);
  if (advice == check::Predictor::Advice::kSkip || access.site->strong()) return;
  const machine::Block& block = *access.warp->block;
  Posted& posted =
      *new (posted_.take(sizeof(Posted))) Posted{access, block.slot / block.grid->cluster_blocks};
  mail_->send(thread_, posted.seat, posted);
}

void RoundWatch::on_computation() {
  mail_->clear(thread_);
  posted_.clear();
}

void RoundWatch::add(u64 address, u32 size, bool writes, u32 seat) {
  Bytes& bytes = bytes_[address / 64];
  if (std::exchange(bytes.seat, seat) != seat) {
    bytes.touched_before |= std::exchange(bytes.touched_by_it, 0);
    bytes.written_before |= std::exchange(bytes.written_by_it, 0);
  }
  const u64 own = ~u64{0} >> (64 - size) << address % 64;
  has_conflict_ |= (own & (writes ? bytes.touched_before : bytes.written_before)) != 0;
  bytes.touched_by_it |= own;
  bytes.written_by_it |= writes ? own : 0;
}

void RoundWatch::on_exchange() {
  bytes_.clear();
  mail_->deliver(
      thread_, [](const machine::Access&, isa::LaneMask, Lookahead) {},
      [&](machine::Access& access, isa::LaneMask lanes) {
        machine::Access part = access;
        part.narrow_to(lanes);
        part.for_each_range([&](u64 offset, u64 length) {
          for (u64 at = part.allocation->address + offset, end = at + length; at < end;
               at = at / 64 * 64 + 64)
            add(at, std::min(end - at, 64 - at % 64), part.writes != 0,
                static_cast<Posted&>(access).seat);
        });
      });
}

}  // namespace gridlock::run
