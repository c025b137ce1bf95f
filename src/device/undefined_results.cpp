#include "device/undefined_results.h"

#include <algorithm>

#include "device/transfers.h"

namespace gridlock::device {
namespace {

using memory::Range;

// A loop of launches leaves the same values again and again.
constexpr std::size_t kMostForOneAllocation = 64;

// `read` is sorted.
bool reads_undefined(const memory::Touch& read, Range copied) {
  auto row = std::ranges::upper_bound(read.ranges, copied.begin, {}, &Range::end);
  for (; row != read.ranges.end() && row->begin < copied.end; ++row) {
    const u64 begin = std::max(row->begin, copied.begin), end = std::min(row->end, copied.end);
    if (!read.allocation->defined.all(begin, end - begin)) return true;
  }
  return false;
}

}  // namespace

void UndefinedResults::add(machine::UndefinedCopy copy, report::Finding finding) {
  std::deque<Result>& results = by_address_[copy.to->address];
  if (results.size() == kMostForOneAllocation) results.pop_front();
  results.push_back({std::move(copy.bytes), std::move(finding)});
}

std::vector<report::Finding> UndefinedResults::read_by(const Work& transfer) {
  if (by_address_.empty() || transfer.as<Copy>() == nullptr) return {};
  const memory::Allocation *const to = transfer.allocations[0], *const from =
                                                                    transfer.allocations[1];
  if (from == nullptr || from->freed || (to != nullptr && !to->host_visible())) return {};
  const auto results = by_address_.find(from->address);
  const memory::Footprint footprint = footprint_of_transfer(transfer);
  if (results == by_address_.end() || footprint.empty()) return {};
  std::vector<report::Finding> findings;
  std::erase_if(results->second, [&](const Result& result) {
    const bool is_read = std::ranges::any_of(
        result.bytes, [&](Range copied) { return reads_undefined(footprint.back(), copied); });
    if (is_read) findings.push_back(result.finding);
    return is_read;
  });
  return findings;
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
