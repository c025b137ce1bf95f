#include "check/races/bulk_recorder.h"

#include <algorithm>

#include "isa/vectors.h"

namespace gridlock::check {
namespace {

using isa::first_lane;
using isa::kAllLanes;
using isa::lane_bit;
using isa::lanes_of;
using machine::BulkAccess;
using machine::Subject;

constexpr u32 kChunkBytes = BulkAccess::kChunkBytes, kPageBytes = BulkAccess::kPageBytes;
constexpr u32 kSettledBits = 11;
// Of one page. Dropping the oldest read may miss a race; it never invents one.
constexpr std::size_t kMaxEntries = 32;

// Tells apart those for whom an access may be over. A warp asks for its lanes' own accesses, for
// its bulk copies, for its rows of A or for its whole warpgroup.
u64 asker_of(const Actor& actor, u32 warps) {
  const bool is_product = actor.site->async == Async::kProduct;
  return u64{actor.warp->block->id} << 32 | actor.warp->index << 8 | warps << 2 |
         (is_product ? 2 : 0);
}
// Added to that, it says that the answer is about all lanes of the earlier access.
constexpr u64 kForWholeWarp = 1;

bool conflict(Record a, Record b) {
  return (a.wrote() || b.wrote()) && !(a.strong() && b.strong());
}

}  // namespace

void BulkRecorder::begin(bool shortcuts) {
  shortcuts_ = shortcuts;
  settled_.clear();
}

LaneMask& BulkRecorder::settled_lanes(Record earlier, u64 asker) {
  if (settled_.empty()) settled_.resize(1 << kSettledBits);
  constexpr u64 kOdd = 0x9E3779B97F4A7C15;
  Settled& known = settled_[(earlier.bits() + asker * kOdd) * kOdd >> (64 - kSettledBits)];
  if (known.earlier != earlier.bits() || known.asker != asker || !shortcuts_)
    known = {earlier.bits(), asker, 0};
  return known.lanes;
}

// Each of its warps must follow the earlier access. A warp issues a wgmma as one, so any of its
// lanes will do.
std::optional<Race::Kind> BulkRecorder::hazard(Record earlier, LaneMask lanes,
                                               const BulkAccess& access, u32 offset) {
  for (const machine::Warp& warp : std::span(access.warp, access.warps)) {
    const WarpView view = order_.view(warp, true);
    const auto hazard_for = [&](u32 lane) {
      return rules_.async_hazard(
          earlier, lanes,
          {*access.site, view, lane, access.owner, access.allocation->address + offset});
    };
    const u32 first =
        isa::has_lane(access.lanes, earlier.lane()) ? earlier.lane() : first_lane(access.lanes);
    std::optional<Race::Kind> found = hazard_for(first);
    for (const u32 lane : lanes_of(found && lanes != kAllLanes ? access.lanes : 0)) {
      const bool knows_more = view.acquired_by(lane) != view.acquired_by(first);
      if (knows_more && !hazard_for(lane)) found.reset();
    }
    if (found) return found;
  }
  return std::nullopt;
}

void BulkRecorder::judge(Record earlier, const BulkAccess& access, Record record, u32 offset) {
  const u64 asker = asker_of(access, access.warps);
  // Mostly all lanes of the earlier access are over, and then one question serves them all.
  const bool is_of_lanes = shortcuts_ && rules_.site_of(earlier).proxy == isa::Proxy::kGeneric;
  const auto is_known = [&](Record of, u64 by) {
    return (access.lanes & ~settled_lanes(of, by)) == 0;
  };
  if ((is_of_lanes && is_known(earlier.in_lane(0), asker | kForWholeWarp)) ||
      is_known(earlier, asker))
    return;
  for (const Race::Kind kind :
       {Race::Kind::kData, Race::Kind::kInFlight, Race::Kind::kNoProxyFence}) {
    if (rules_.is_counted_out(kind, earlier, record)) return;
  }
  if (is_of_lanes && !hazard(earlier, kAllLanes, access, offset)) {
    settled_lanes(earlier.in_lane(0), asker | kForWholeWarp) |= access.lanes;
  } else if (const auto kind = hazard(earlier, lane_bit(earlier.lane()), access, offset)) {
    rules_.report(*kind, earlier, record, Subject::in(*access.allocation, offset, kChunkBytes));
  } else {
    settled_lanes(earlier, asker) |= access.lanes;
  }
}

void BulkRecorder::check_line(const Line& line, u8 chunks, const BulkAccess& access, Record record,
                              u32 offset) {
  for (const u32 chunk : lanes_of(chunks)) {
    const u32 begin = chunk * kChunkBytes, end = begin + kChunkBytes;
    Record last(0);
    const auto visit = [&](Record earlier) {
      if (earlier.empty() || !conflict(earlier, record) || std::exchange(last, earlier) == earlier)
        return;
      judge(earlier, access, record, offset + begin);
    };
    if (!line.has_cells()) {
      for (const Span& span : line.spans()) {
        if (span.lanes == 0 || span.end <= begin || end <= span.begin) continue;
        const LaneMask lanes =
            span.lanes_over(std::max<u32>(begin, span.begin), std::min<u32>(end, span.end));
        for (const u32 lane : lanes_of(lanes)) visit(span.record.in_lane(lane));
      }
      continue;
    }
    const std::span cells(line.cells() + (begin >> line.cell_shift()),
                          kChunkBytes >> line.cell_shift());
    for (const Cell& cell : cells) visit(cell.write);
    for (u32 i = 0; i < 2; ++i) {
      for (const Cell& cell : cells) visit(cell.others[i]);
    }
  }
}

// A plain write stands for all before it. Another access stands only for those of its own thread
// and kind, which end no later.
void BulkRecorder::remember(std::vector<BulkEntry>& page, Record record, u64 chunks) const {
  const bool replaces_all = record.wrote() && !record.strong();
  for (BulkEntry& old : page) {
    const bool is_alike =
        old.record.wrote() == record.wrote() && old.record.strong() == record.strong();
    if (replaces_all || (is_alike && layout_.same_thread(old.record, record)))
      old.chunks &= ~chunks;
  }
  std::erase_if(page, [](const BulkEntry& entry) { return entry.chunks == 0; });
  if (page.size() >= kMaxEntries) {
    const auto read = std::ranges::find_if(page, [](auto& entry) { return !entry.record.wrote(); });
    page.erase(read != page.end() ? read : page.begin());
  }
  page.push_back({record, chunks});
}

void BulkRecorder::record(BulkShadow& shadow, std::span<Line> lines, Arena& arena,
                          const BulkAccess& access, Record record) {
  shadow.resize(access.allocation->size / kPageBytes + 1);
  Record last(0);
  for (u32 i = 0; i < access.pages.size(); ++i) {
    const u64 chunks = access.pages[i];
    if (chunks == 0) continue;
    const u32 start = (access.first_page + i) * kPageBytes;
    std::vector<BulkEntry>& page = shadow[access.first_page + i];
    for (const auto& [earlier, touched] : page) {
      if ((touched & chunks) == 0 || !conflict(earlier, record) ||
          std::exchange(last, earlier) == earlier)
        continue;
      judge(earlier, access, record, start + std::countr_zero(touched & chunks) * kChunkBytes);
    }
    remember(page, record, chunks);
    for (u32 offset = start; offset < start + kPageBytes; offset += kLineBytes) {
      const auto in_line = static_cast<u8>(chunks >> (offset - start) / kChunkBytes);
      if (in_line == 0 || lines[offset / kLineBytes].empty()) continue;
      Line& line = lines[offset / kLineBytes];
      check_line(line, in_line, access, record, offset);
      if (record.wrote() && !record.strong()) line_recorder_.forget(line, in_line, arena);
    }
  }
}

void BulkRecorder::check(const BulkShadow& shadow, const Access& access, const WarpView& view,
                         Record record) {
  const isa::Site& site = *access.site;
  if (site.kind == isa::Site::Kind::kArrive || site.kind == isa::Site::Kind::kWait)
    record = record.as_read();
  isa::Plane pages;
  for (u32 lane = 0; lane < isa::kWarpSize; ++lane) pages[lane] = access.offsets[lane] / kPageBytes;
  for (LaneMask rest = access.lanes; rest != 0;) {
    const u32 page = pages[first_lane(rest)];
    const LaneMask in_page = rest & isa::lanes_holding(pages, page);
    rest &= ~in_page;
    for (const auto& [earlier, touched] : shadow[page]) {
      if (!conflict(earlier, record)) continue;
      LaneMask& settled = settled_lanes(earlier, asker_of(access, 0));
      // Lanes that have acquired the same get the same answer about another warp's access.
      std::optional<VectorClock> suffices;
      const bool is_of_own_warp = layout_.same_thread(earlier.in_lane(0), record);
      for (const u32 lane : lanes_of(in_page & ~settled)) {
        if (suffices != view.acquired_by(lane)) {
          const u32 offset = access.offsets[lane];
          if ((touched >> offset / kChunkBytes % 64 & 1) == 0) continue;
          const Record own = record.in_lane(lane);
          if (rules_.is_counted_out(Race::Kind::kData, earlier, own)) break;
          const auto kind = rules_.async_hazard(earlier, lane_bit(earlier.lane()),
                                                {site, view, lane, access.owner, 0});
          if (kind) {
            rules_.report(*kind, earlier, own,
                          Subject::in(*access.allocation, offset, access.size));
            continue;
          }
          if (shortcuts_ && !is_of_own_warp) suffices = view.acquired_by(lane);
        }
        settled |= lane_bit(lane);
      }
    }
  }
}

}  // namespace gridlock::check
