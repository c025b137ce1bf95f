#include "device/undefined_results.h"

#include <algorithm>

#include "device/transfers.h"

namespace gridlock::device {
namespace {

using memory::Range;

// A loop of launches leaves the same values again and again.
constexpr std::size_t kMostForOneAllocation = 64;

// Each costs two signals, and most are to the defined bytes of the same pages.
constexpr unsigned kMostHostAccesses = 8192;

bool is_still_undefined(const memory::Allocation& memory, u64 begin, u64 end) {
  if (!memory.host_visible()) return !memory.defined.all(begin, end - begin);
  // The machine gives zeros for undefined values. Registered memory has no view but the host's.
  return memory.data == reinterpret_cast<std::byte*>(memory.address) ||
         std::all_of(memory.data + begin, memory.data + end,
                     [](std::byte value) { return value == std::byte{}; });
}

// The touch's ranges are sorted.
bool touches_undefined(const memory::Touch& touch, Range copied) {
  auto row = std::ranges::upper_bound(touch.ranges, copied.begin, {}, &Range::end);
  for (; row != touch.ranges.end() && row->begin < copied.end; ++row) {
    const u64 begin = std::max(row->begin, copied.begin), end = std::min(row->end, copied.end);
    if (touch.writes || is_still_undefined(*touch.allocation, begin, end)) return true;
  }
  return false;
}

}  // namespace

void UndefinedResults::add(machine::UndefinedCopy copy, report::Finding finding) {
  std::erase_if(copy.bytes, [](Range range) { return range.begin == range.end; });
  if (copy.bytes.empty()) return;
  std::deque<Result>& results = results_for(*copy.to)[copy.to];
  if (results.size() == kMostForOneAllocation) results.pop_front();
  results.push_back({std::move(copy.bytes), std::move(finding)});
  host_accesses_ = 0;
}

// A write takes away the bytes that it touches, and a read the whole result.
std::vector<report::Finding> UndefinedResults::take(const memory::Touch& touch) {
  Results& all = results_for(*touch.allocation);
  const auto results = all.find(touch.allocation);
  std::vector<report::Finding> findings;
  if (results == all.end()) return findings;
  for (Result& result : results->second) {
    const auto is_touched = [&](Range copied) { return touches_undefined(touch, copied); };
    if (std::erase_if(result.bytes, is_touched) == 0 || touch.writes) continue;
    findings.push_back(result.finding);
    result.bytes.clear();
  }
  std::erase_if(results->second, [](const Result& result) { return result.bytes.empty(); });
  if (results->second.empty()) all.erase(results);
  return findings;
}

std::vector<report::Finding> UndefinedResults::read_by(const Work& transfer) {
  if ((on_device_.empty() && !awaits_host()) || transfer.as<Copy>() == nullptr) return {};
  const memory::Allocation* const to = transfer.allocations[0];
  const memory::Allocation* const from = transfer.allocations[1];
  if (from == nullptr || from->freed || (to != nullptr && !to->host_visible())) return {};
  const memory::Footprint footprint = footprint_of_transfer(transfer);
  return footprint.empty() ? std::vector<report::Finding>() : take(footprint.back());
}

memory::Footprint UndefinedResults::awaited_bytes() const {
  memory::Footprint footprint;
  for (const auto& [allocation, results] : in_host_memory_) {
    for (const Result& result : results) {
      memory::Touch touch{.allocation = allocation, .writes = true};
      touch.ranges = result.bytes;
      std::ranges::sort(touch.ranges, {}, &Range::begin);
      footprint.push_back(std::move(touch));
    }
  }
  return footprint;
}

std::vector<report::Finding> UndefinedResults::touched_by_host(Range addresses, bool writes) {
  if (++host_accesses_ > kMostHostAccesses) give_up_on_host();
  for (const auto& [allocation, results] : in_host_memory_) {
    const u64 offset = addresses.begin - allocation->address;
    if (offset >= allocation->size) continue;
    memory::Touch touch{.allocation = allocation, .writes = writes};
    touch.ranges = {{offset, addresses.end - allocation->address}};
    return take(touch);
  }
  return {};
}

void UndefinedResults::overwrite(const memory::Footprint& footprint) {
  for (const memory::Touch& touch : footprint) {
    if (touch.writes && touch.allocation->host_visible()) take(touch);
  }
}

std::optional<UndefinedInput> undefined_input(const Work& work) {
  const auto* const routine = work.as<Routine>();
  for (std::size_t i = 0; routine != nullptr && i < routine->operands.size(); ++i) {
    const Routine::Operand& operand = routine->operands[i];
    const memory::Allocation* const memory = work.allocations[i];
    if (operand.input.empty() || memory == nullptr || memory->freed || memory->defined.complete())
      continue;
    for (const Range row : rows_of(*memory, operand.place, operand.extent)) {
      if (memory->defined.all(row.begin, row.end - row.begin)) continue;
      u64 at = row.begin;
      while (memory->defined.all(at, 1)) ++at;
      return UndefinedInput{operand.input, machine::Subject::in(*memory, static_cast<s64>(at), 1)};
    }
  }
  return std::nullopt;
}

}  // namespace gridlock::device
