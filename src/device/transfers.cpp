#include "device/transfers.h"

#include <algorithm>
#include <cstring>

namespace gridlock::device {
namespace {

using memory::Allocation;

constexpr std::uint64_t kBytesPerNanosecond = 50;

// Calls visit(offset in a, offset in b) for each row of the box.
template <class Visit>
void for_rows(const Extent& extent, const Place& a, const Place& b, Visit visit) {
  if (extent.bytes() == 0) return;
  for (std::uint64_t z = 0; z < extent.depth; ++z) {
    for (std::uint64_t y = 0; y < extent.height; ++y) {
      visit(z * a.slice_pitch + y * a.row_pitch, z * b.slice_pitch + y * b.row_pitch);
    }
  }
}

std::byte* bytes_at(const Place& place, const Allocation* allocation) {
  return allocation == nullptr ? reinterpret_cast<std::byte*>(place.address)
                               : allocation->data + (place.address - allocation->address);
}

Place packed(const std::vector<std::byte>& bytes, const Extent& extent) {
  return {reinterpret_cast<Address>(bytes.data()), extent.width, extent.width * extent.height};
}

// The host's writes can't be seen, so memory that it can reach always counts as defined.
bool tracks_definedness(const Allocation* allocation) {
  return allocation != nullptr && !allocation->host_visible();
}

void define(Allocation* allocation, const Place& place, const Extent& extent) {
  if (!tracks_definedness(allocation)) return;
  for_rows(extent, place, place, [&](std::uint64_t offset, std::uint64_t) {
    allocation->defined.define(place.address - allocation->address + offset, extent.width);
  });
  allocation->defined.settle();
}

void move_box(const Place& to, Allocation* target, const Place& from, const Allocation* source,
              const Extent& extent) {
  const bool carries_holes =
      tracks_definedness(target) && tracks_definedness(source) && !source->defined.complete();
  for_rows(extent, to, from, [&](std::uint64_t to_offset, std::uint64_t from_offset) {
    std::memmove(bytes_at(to, target) + to_offset, bytes_at(from, source) + from_offset,
                 extent.width);
    if (carries_holes) {
      target->defined.copy(to.address - target->address + to_offset, source->defined,
                           from.address - source->address + from_offset, extent.width);
    }
  });
  if (!carries_holes) define(target, to, extent);
}

void fill_box(const Fill& fill, Allocation* target) {
  const std::uint64_t width = fill.extent.width;
  for_rows(fill.extent, fill.to, fill.to, [&](std::uint64_t offset, std::uint64_t) {
    std::byte* const row = bytes_at(fill.to, target) + offset;
    if (fill.pattern.size() == 1) {
      std::memset(row, static_cast<int>(fill.pattern.front()), width);
      return;
    }
    std::memcpy(row, fill.pattern.data(), std::min<std::uint64_t>(fill.pattern.size(), width));
    for (std::uint64_t done = fill.pattern.size(); done < width; done *= 2) {
      std::memcpy(row + done, row, std::min(done, width - done));
    }
  });
  define(target, fill.to, fill.extent);
}

std::uint64_t run_routine(const Routine& routine, const std::vector<Allocation*>& allocations) {
  std::vector<std::byte*> bytes;
  std::uint64_t total = 0;
  for (std::size_t i = 0; i < allocations.size(); ++i) {
    const Routine::Operand& operand = routine.operands[i];
    bytes.push_back(bytes_at(operand.place, allocations[i]));
    if (operand.writes) define(allocations[i], operand.place, operand.extent);
    total += operand.extent.bytes();
  }
  routine.function(bytes);
  return total;
}

void add_touch(memory::Footprint& footprint, const Allocation* allocation, const Place& place,
               const Extent& extent, bool writes) {
  if (allocation == nullptr || extent.bytes() == 0) return;
  std::vector<memory::Range> rows = rows_of(*allocation, place, extent);
  // The matrices of a batch may interleave.
  std::sort(rows.begin(), rows.end(), [](auto& a, auto& b) { return a.begin < b.begin; });
  memory::Touch touch{.allocation = allocation, .writes = writes};
  for (const memory::Range& row : rows) {
    if (touch.ranges.empty() || touch.ranges.back().end < row.begin) touch.ranges.push_back(row);
    touch.ranges.back().end = row.end;
  }
  footprint.push_back(std::move(touch));
}

}  // namespace

std::vector<memory::Range> rows_of(const Allocation& allocation, const Place& place,
                                   const Extent& extent) {
  std::vector<memory::Range> rows;
  for_rows(extent, place, place, [&](std::uint64_t offset, std::uint64_t) {
    const std::uint64_t begin = place.address - allocation.address + offset;
    rows.push_back({begin, begin + extent.width});
  });
  return rows;
}

void bind_memory(Work& work, const memory::AddressSpace& memory, bool may_wait) {
  if (const auto* copy = work.as<Copy>()) {
    work.allocations = {memory.find(copy->to.address), memory.find(copy->from.address)};
    if (may_wait && copy->stages_source && work.allocations[1] == nullptr) {
      work.staged.resize(copy->extent.bytes());
      move_box(packed(work.staged, copy->extent), nullptr, copy->from, nullptr, copy->extent);
    }
  } else if (const auto* fill = work.as<Fill>()) {
    work.allocations = {memory.find(fill->to.address)};
  } else if (const auto* routine = work.as<Routine>()) {
    for (const auto& operand : routine->operands) {
      work.allocations.push_back(memory.find(operand.place.address));
    }
  } else if (const auto* claim = work.as<Claim>()) {
    work.allocations = {memory.find(claim->address)};
  } else if (const auto* free = work.as<Free>()) {
    work.allocations = {memory.find(free->address)};
  } else if (const auto* unmap = work.as<Unmap>()) {
    work.allocations = {memory.find(unmap->address)};
  }
}

memory::Footprint footprint_of_transfer(const Work& work) {
  memory::Footprint footprint;
  if (const auto* copy = work.as<Copy>()) {
    add_touch(footprint, work.allocations[0], copy->to, copy->extent, true);
    add_touch(footprint, work.allocations[1], copy->from, copy->extent, false);
  } else if (const auto* fill = work.as<Fill>()) {
    add_touch(footprint, work.allocations[0], fill->to, fill->extent, true);
  } else if (const auto* routine = work.as<Routine>()) {
    for (std::size_t i = 0; i < work.allocations.size(); ++i) {
      const Routine::Operand& operand = routine->operands[i];
      add_touch(footprint, work.allocations[i], operand.place, operand.extent, operand.writes);
    }
  } else if (const auto* unmap = work.as<Unmap>()) {
    add_touch(footprint, work.allocations[0], {unmap->address}, {unmap->bytes}, true);
  } else if (!work.allocations.empty() && work.allocations[0] != nullptr) {
    const Allocation* const whole = work.allocations[0];
    add_touch(footprint, whole, {whole->address}, {whole->size}, true);
  }
  return footprint;
}

memory::Footprint borrowed_by(const Work& work) {
  static const Allocation* const all_addresses = [] {
    auto* const all = new Allocation;
    all->kind = Allocation::Kind::kPinned;
    return all;
  }();
  memory::Footprint footprint;
  const auto* const copy = work.as<Copy>();
  if (copy == nullptr || !copy->borrows_pageable) return footprint;
  if (work.allocations[0] == nullptr)
    add_touch(footprint, all_addresses, copy->to, copy->extent, true);
  if (work.allocations[1] == nullptr)
    add_touch(footprint, all_addresses, copy->from, copy->extent, false);
  return footprint;
}

std::uint64_t run_transfer(const Work& work) {
  if (work.only_checked ||
      std::any_of(work.allocations.begin(), work.allocations.end(),
                  [](const Allocation* one) { return one != nullptr && one->freed; })) {
    return 0;
  }
  std::uint64_t bytes = 0;
  if (const auto* copy = work.as<Copy>()) {
    const Place from = work.staged.empty() ? copy->from : packed(work.staged, copy->extent);
    move_box(copy->to, work.allocations[0], from, work.allocations[1], copy->extent);
    bytes = copy->extent.bytes();
  } else if (const auto* fill = work.as<Fill>()) {
    fill_box(*fill, work.allocations[0]);
    bytes = fill->extent.bytes();
  } else if (const auto* routine = work.as<Routine>()) {
    bytes = run_routine(*routine, work.allocations);
  } else if (const auto* claim = work.as<Claim>(); claim != nullptr && work.allocations[0]) {
    Allocation& memory = *work.allocations[0];
    using enum Allocation::Restriction;
    memory.restriction = claim->gives_up ? kFreedByGraph : kNone;
    if (claim->gives_up) memory.freed_by_graph_at = work.command.called_at;
  }
  return bytes / kBytesPerNanosecond;
}

}  // namespace gridlock::device
