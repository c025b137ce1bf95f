#include "machine/port/l1_cache.h"

#include <algorithm>

namespace gridlock::machine {

L1Cache::Line& L1Cache::line_at(memory::Address address) {
  if (Line* const line = lines_.find(address / kLineBytes)) return *line;
  if (lines_.size() == kCapacity) drop_all();
  return lines_[address / kLineBytes];
}

bool L1Cache::load(const memory::Allocation& memory, u64 offset, u32 size, u32 fill_bytes,
                   std::byte* to) {
  const memory::Address address = memory.address + offset;
  Line& line = line_at(address);
  const u32 first = address % kLineBytes;
  bool hit = true;
  for (u32 i = 0; i < size; ++i) hit &= line.valid[first + i];
  if (!hit) {
    const memory::Address sector = address / fill_bytes * fill_bytes;
    const memory::Address end = std::min(sector + fill_bytes, memory.address + memory.size);
    for (memory::Address at = std::max(sector, memory.address); at < end; ++at) {
      if (line.valid[at % kLineBytes]) continue;
      line.valid[at % kLineBytes] = true;
      line.bytes[at % kLineBytes] = memory.data[at - memory.address];
    }
  }
  std::memcpy(to, &line.bytes[first], size);
  return hit;
}

void L1Cache::store(memory::Address address, u32 size, const std::byte* from) {
  Line& line = line_at(address);
  const u32 first = address % kLineBytes;
  std::memcpy(&line.bytes[first], from, size);
  for (u32 i = 0; i < size; ++i) line.valid[first + i] = true;
}

void L1Cache::drop_line(memory::Address address) {
  if (Line* const line = lines_.find(address / kLineBytes)) line->valid.reset();
}

}  // namespace gridlock::machine
