#include "device/context_order.h"

#include <utility>

namespace gridlock::device {

std::uint32_t ContextOrder::create_context() {
  contexts_.emplace_back();
  return contexts_.size();
}

Event ContextOrder::push(const Stream& stream, Command command, Clock after) {
  add_implicit(after, stream);
  for (const std::uint32_t context : command.serialized_contexts)
    queue_.join(after, everything(context));
  Event work = queue_.push(stream, std::move(command), after);
  for (const std::uint32_t context : work->command.serialized_contexts) {
    clocks(context).serialized = work->clock;
    queue_.join(clocks(context).all, work->clock);
  }
  if (stream.context == Stream::kNoContext) return work;
  Clocks& context = clocks(stream.context);
  if (stream.kind == Stream::Kind::kLegacy) {
    context.legacy = work->clock;
    context.blocking = {};  // the legacy stream's next command follows them through this one
  }
  const auto add_to = [&](Clock& clock) {
    queue_.join(clock, work->clock);
    if (clock.entries().size() > 2 * queue_.in_flight_count()) prune(clock);
  };
  if (stream.kind == Stream::Kind::kBlocking) add_to(context.blocking);
  add_to(context.all);
  return work;
}

Clock ContextOrder::horizon(const Stream& stream) {
  Clock clock = queue_.horizon(stream);
  add_implicit(clock, stream);
  return clock;
}

Clock ContextOrder::everything(std::uint32_t context) {
  Clock& all = clocks(context).all;
  prune(all);
  queue_.shorten(all);
  return all;
}

void ContextOrder::add_implicit(Clock& clock, const Stream& stream) {
  if (stream.context == Stream::kNoContext) return;
  Clocks& context = clocks(stream.context);
  queue_.join(clock, prune(context.serialized));
  if (stream.kind == Stream::Kind::kIndependent) return;
  queue_.join(clock,
              prune(stream.kind == Stream::Kind::kLegacy ? context.blocking : context.legacy));
}

const Clock& ContextOrder::prune(Clock& clock) const {
  const Clock before = std::exchange(clock, {});
  queue_.join(clock, before);
  return clock;
}

}  // namespace gridlock::device
