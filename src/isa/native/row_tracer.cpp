#include "isa/native/row_tracer.h"

#include <algorithm>

namespace gridlock::isa::native {
namespace {

// In a longer row, the CPU could not overlap the work on one vector with that on the next.
constexpr std::size_t kMostRowNodes = 100;
// No shared array is as long.
constexpr s32 kFarthestLoad = 1 << 20;

Slot plane_after(Slot first, u32 planes) {
  return slot_at(bank_of(first), plane_of(first) + planes);
}

}  // namespace

bool RowTracer::add(const Op& op, const Formula& formula) {
  if (graph_.nodes().size() >= kMostRowNodes) return false;
  if (formula.shared_words == 0) {
    op_ = &op;
    const std::vector<Lanes> result = formula.compute(*this);
    for (u32 i = 0; i < result.size(); ++i) write(plane_after(op[0], i), result[i]);
  } else if (!add_load(op, formula.shared_words)) {
    return false;
  }
  for (u32 operand = 0; operand < op.destinations + op.sources; ++operand) {
    for (u32 i = 0; i < program_.planes_ending_at(op, operand); ++i)
      graph_.discard(plane_after(op[operand], i));
  }
  return true;
}

bool RowTracer::add_load(const Op& op, u32 words) {
  const Slot address = op[op.destinations];
  if (std::ranges::count(written_, address) != 0) return false;
  const u32 size = 4 * words, displacement = op.immediate;
  const auto offset_in = [&](const LoadingRow::Loads& loads) {
    return static_cast<s32>(displacement - loads.displacement);
  };
  const auto takes_it = [&](const LoadingRow::Loads& loads) {
    const s32 offset = offset_in(loads);
    return loads.address == address && loads.size == size && offset % static_cast<s32>(size) == 0 &&
           -kFarthestLoad < offset && offset < kFarthestLoad;
  };
  const u32 cursor = std::ranges::find_if(cursors_, takes_it) - cursors_.begin();
  if (cursor == LoadingRow::kMostCursors) return false;
  if (cursor == cursors_.size()) cursors_.push_back({address, size, displacement});
  LoadingRow::Loads& loads = cursors_[cursor];
  const s32 offset = offset_in(loads);
  loads.offsets.insert(std::ranges::upper_bound(loads.offsets, offset), offset);
  const u32 planes = words / op.destinations;
  for (u32 word = 0; word < words; ++word)
    write(plane_after(op[word / planes], word % planes), graph_.read(cursor, offset + 4 * word));
  ++loads_;
  return true;
}

void RowTracer::write(Slot slot, Lanes value) {
  graph_.write(slot, value);
  written_.push_back(slot);
}

Lanes RowTracer::plane(u32 source, u32 index) {
  const Slot slot = plane_after((*op_)[1 + source], index);
  if (bank_of(slot) != Bank::kLaunch) return graph_.read(slot);
  const Constant& constant = program_.constants[plane_of(slot)];
  return constant.kind == Constant::Kind::kLiteral ? graph_.constant(constant.value)
                                                   : graph_.read(slot);
}

}  // namespace gridlock::isa::native
