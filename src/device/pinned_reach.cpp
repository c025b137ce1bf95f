#include "device/pinned_reach.h"

#include <algorithm>
#include <cstring>

namespace gridlock::device {
namespace {

using memory::Allocation;

// Tables are small, or have pointers near their start.
constexpr std::uint64_t kBytesSearched = 16 << 10;
constexpr std::size_t kMostTablesSearched = 16;

bool is_pinned(const Allocation* allocation) {
  return allocation->kind == Allocation::Kind::kPinned;
}

}  // namespace

std::vector<const Allocation*> PinnedReach::pointed_to_by(std::span<const std::byte> bytes) const {
  std::vector<const Allocation*> found;
  if (!memory_.has_host_visible()) return found;
  const auto [lowest, end] = memory_.host_visible_hull();
  for (std::size_t at = 0; at + sizeof(Address) <= bytes.size(); at += sizeof(Address)) {
    Address pointer = 0;
    std::memcpy(&pointer, &bytes[at], sizeof pointer);
    if (pointer < lowest || pointer >= end) continue;
    const Allocation* const allocation = memory_.space().find(pointer);
    if (allocation == nullptr || !allocation->host_visible()) continue;
    if (found.empty() || found.back() != allocation) found.push_back(allocation);
  }
  return found;
}

// Memory that the program pinned itself has no second view, and may be guarded.
void PinnedReach::follow(std::vector<const Allocation*> tables) {
  for (std::size_t next = 0; next < std::min(tables.size(), kMostTablesSearched); ++next) {
    const Allocation& table = *tables[next];
    if (!memory_.is_in_arena(table.address)) continue;
    for (const Allocation* const found :
         pointed_to_by({table.data, std::min(table.size, kBytesSearched)})) {
      if (is_pinned(found)) in_tables_.insert(found);
      if (tables.size() < kMostTablesSearched && std::ranges::count(tables, found) == 0)
        tables.push_back(found);
    }
  }
}

void PinnedReach::on_submitted(const Work& work) {
  if (in_tables_.size() == memory_.pinned_count()) return;
  if (const auto* const action = work.as<KernelLaunch>()) {
    return follow(pointed_to_by(action->launch.arguments));
  }
  const auto* const copy = work.as<Copy>();
  if (copy == nullptr || work.allocations[0] == nullptr || copy->extent.bytes() == 0) return;
  const Allocation* const from = work.allocations[1];
  if (from != nullptr && !memory_.is_in_arena(from->address)) return;
  const std::byte* const source =
      from != nullptr       ? from->data + (copy->from.address - from->address)
      : work.staged.empty() ? reinterpret_cast<const std::byte*>(copy->from.address)
                            : work.staged.data();
  std::vector<const Allocation*> found =
      pointed_to_by({source, std::min(copy->extent.width, kBytesSearched)});
  for (const Allocation* const one : found) {
    if (is_pinned(one)) in_tables_.insert(one);
  }
  follow(std::move(found));
}

void PinnedReach::on_touched(const Allocation& allocation, const machine::Launch& launch) {
  if (!allocation.freed && !covers(allocation, launch)) in_tables_.insert(&allocation);
}

std::vector<const Allocation*> PinnedReach::in_arguments(const machine::Launch& launch) const {
  std::vector<const Allocation*> found = pointed_to_by(launch.arguments);
  std::erase_if(found, [](const Allocation* one) { return !is_pinned(one); });
  return found;
}

bool PinnedReach::covers(const Allocation& allocation, const machine::Launch& launch) const {
  return !is_pinned(&allocation) || in_tables_.contains(&allocation) ||
         std::ranges::count(in_arguments(launch), &allocation) != 0;
}

}  // namespace gridlock::device
