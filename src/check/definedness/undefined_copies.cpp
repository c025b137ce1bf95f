#include "check/definedness/undefined_copies.h"

#include <algorithm>

#include "machine/port/access.h"

namespace gridlock::check {
namespace {

using namespace machine;

constexpr std::size_t kMostInHostMemory = 1 << 14;

// Then the store writes a whole element of an array.
bool touches_a_neighbour(const Access& store, u32 lane) {
  const auto adjoin = [&](u32 low) {
    return low + 1 < kWarpSize && has_lane(store.lanes, low) && has_lane(store.lanes, low + 1) &&
           store.offset(low + 1) - store.offset(low) == store.size;
  };
  return adjoin(lane) || (lane > 0 && adjoin(lane - 1));
}

}  // namespace

const UndefinedCopies::SiteRole& UndefinedCopies::role_of(const Execution& x, u32 id) {
  if (const auto known = sites_.find(id); known != sites_.end()) return known->second;
  const Site& site = x.context->run.site(id);
  const Location own = locate(site);
  const auto is_sibling = [&](const Site& other) {
    if (&other == &site || other.kind != Site::Kind::kStore || other.space != site.space)
      return false;
    const Location location = locate(other);
    return location.file == own.file && location.line == own.line && location.column == own.column;
  };
  return sites_[id] = {.in_library = own.file.empty() || !own.inner.empty(),
                       .has_siblings = std::ranges::any_of(x.program->sites, is_sibling)};
}

void UndefinedCopies::add(Execution& x, const Access& store, u32 lane, const Fault& read) {
  const SiteRole role = role_of(x, store.site_id);
  if (role.in_library || role_of(x, read.at.site).in_library) return;
  if (role.has_siblings && !touches_a_neighbour(store, lane)) return;
  const bool is_hosts = store.allocation->host_visible();
  if (is_hosts && in_host_memory_.size() == kMostInHostMemory) return;
  std::vector<UndefinedCopy>& all = x.outcome.undefined_copies;
  const auto [index, is_new] =
      indices_.try_emplace({read.at.site, store.site_id, store.allocation->id}, all.size());
  if (is_new) {
    Fault& fault = all.emplace_back(UndefinedCopy{read, store.allocation}).fault;
    fault.kind = Fault::Kind::kUndefinedResult;
    fault.other = x.place(store.site - x.sites, lane);
  }
  std::vector<memory::Range>& bytes = all[index->second].bytes;
  const u64 offset = store.offset(lane);
  if (is_hosts)
    in_host_memory_[store.allocation->address + offset + store.size] = {index->second,
                                                                        bytes.size()};
  if (is_hosts || bytes.empty() || bytes.back().end != offset) bytes.push_back({offset, offset});
  bytes.back().end += store.size;
}

void UndefinedCopies::overwrite(Execution& x, const Access& store) {
  if (in_host_memory_.empty() || !store.is_global()) return;
  store.for_each_range([&](u64 offset, u32 length) {
    const memory::Address begin = store.allocation->address + offset;
    for (auto next = in_host_memory_.upper_bound(begin); next != in_host_memory_.end();) {
      memory::Range& bytes =
          x.outcome.undefined_copies[next->second.first].bytes[next->second.second];
      if (next->first - (bytes.end - bytes.begin) >= begin + length) break;
      bytes.end = bytes.begin;
      next = in_host_memory_.erase(next);
    }
  });
}

}  // namespace gridlock::check
