#include "machine/instructions/async/completion.h"

#include "machine/instructions/memory/modifiers.h"
#include "machine/instructions/sync/mbarrier.h"
#include "machine/port/ordering.h"

namespace gridlock::machine {
namespace {

Site completion_site() { return mbarrier_site(Site::Kind::kArrive, Order::kRelaxed); }

// Sources: the mbarrier, and the bytes of a store or the arrivals of copies.
template <Async kKind>
void end_with_phase(Registers& registers, const Op& op) {
  Execution& x = execution(registers);
  const Plane& amounts = *x.planes(op[1]);
  port::for_each_barrier_word(x, op, [&](const Access& access) {
    for (const u32 lane : lanes_of(access.lanes)) {
      if (!has_lane(access.repeats, lane)) {
        port::attach_copies(x, op, access.same_bytes(lane), kKind,
                            std::array{mbarrier_at(access, lane)});
      }
      if (kKind == Async::kBarrier) {
        update_mbarrier(x, access, lane, 0, -static_cast<s32>(amounts[lane]));
      } else if (amounts[lane] != 0) {
        update_mbarrier(x, access, lane, amounts[lane], 0);
      }
    }
  });
}

// The reads of a bulk group end apart from its writes, and no later.
void commit(Registers& registers, const Op& op) {
  const Execution& x = execution(registers);
  const Async kind = x.sites[op.site].async;
  if (kind == Async::kBulkGroup) port::commit_copies(x, op, Async::kBulkRead);
  port::commit_copies(x, op, kind);
}

void await(Registers& registers, const Op& op) {
  const Execution& x = execution(registers);
  const Async kind = x.sites[op.site].async;
  if (kind == Async::kBulkGroup) port::await_copies(x, op, Async::kBulkRead, op.immediate);
  port::await_copies(x, op, kind, op.immediate);
}

}  // namespace

bool decode_groups(Decoder& decoder, Async kind) {
  const auto verb = decoder.take_one_of({"commit_group", "wait_group", "wait_all"});
  if (!verb) return false;
  const auto emit = [&](Site::Kind what, Handler run, Async ended, s64 groups_left) {
    const Control control = kind == Async::kProduct ? Control::kWholeWarp : Control::kNone;
    Site& site = decoder.emit_at_site(control, run, {}, {}, groups_left);
    site.kind = what;
    site.async = ended;
  };
  if (*verb != 1) emit(Site::Kind::kAsyncCommit, commit, kind, 0);
  if (*verb == 0) return true;
  const bool only_reads = kind == Async::kBulkGroup && decoder.take("read");
  emit(Site::Kind::kAsyncWait, await, only_reads ? Async::kBulkRead : kind,
       *verb == 1 ? decoder.operand(0).value : 0);
  return true;
}

void decode_arrival_of_copies(Decoder& decoder) {
  const ptx::Operand arrivals = integer_operand(decoder.take("noinc") ? 1 : 0);
  emit_access(decoder, completion_site(), end_with_phase<Async::kGroup>, {},
              decoder.address(decoder.operand(0), take_space(decoder)), {word(arrivals)});
}

bool take_async_store(Decoder& decoder) {
  if (!decoder.take("async")) return false;
  if (!decoder.take("mbarrier::complete_tx::bytes")) decoder.refuse();
  return true;
}

void emit_completion(Decoder& decoder, const ptx::Operand& barrier, ptx::Space space, u32 bytes) {
  emit_access(decoder, completion_site(), end_with_phase<Async::kBarrier>, {},
              decoder.address(barrier, space), {word(integer_operand(bytes))});
}

u32 add_completion_site(Decoder& decoder) {
  Site site = completion_site();
  site.space = ptx::Space::kShared;
  site.element_size = site.size;
  return decoder.add_site(site);
}

void complete_bytes(Execution& x, const Op& op, u32 site, u32 lane, std::span<const u32> barriers,
                    u32 bytes) {
  std::vector<Access> words;
  std::vector<BarrierId> ids;
  for (const u32 address : barriers) {
    const Plane plane = broadcast(address);
    port::for_each_barrier_word(x, op, {&plane, 0, site, x.sites[site].size, lane_bit(lane)},
                                [&](const Access& access) {
                                  words.push_back(access);
                                  ids.push_back(mbarrier_at(access, lane));
                                });
  }
  if (x.stopped) return;
  port::attach_copies(x, op, lane_bit(lane), Async::kBarrier, ids);
  for (const Access& word : words) update_mbarrier(x, word, lane, 0, -static_cast<s32>(bytes));
}

}  // namespace gridlock::machine
