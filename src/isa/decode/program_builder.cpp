#include "isa/decode/program_builder.h"

#include <algorithm>
#include <charconv>

#include "isa/addresses.h"
#include "isa/target.h"
#include "report/frames.h"

namespace gridlock::isa {

Slot ProgramBuilder::constant(const std::vector<Constant>& planes) {
  std::vector<Constant>& all = program_.constants;
  const auto [entry, is_new] = constants_.try_emplace(planes, slot_at(Bank::kLaunch, all.size()));
  if (is_new) all.insert(all.end(), planes.begin(), planes.end());
  return entry->second;
}

Slot ProgramBuilder::literal(u64 bits, u32 planes) {
  std::vector<Constant> parts(planes);
  for (u32 i = 0; i < std::min(planes, 2U); ++i) parts[i].value = static_cast<u32>(bits >> 32 * i);
  return constant(parts);
}

u32 ProgramBuilder::find_or_add(const ptx::Variable* key, SharedArray array) {
  std::vector<SharedArray>& all = program_.shared_arrays;
  // All extern arrays are one.
  const auto same = std::ranges::find(all, array.kind, &SharedArray::kind);
  if (array.kind != SharedArray::Kind::kStatic && same != all.end()) return same - all.begin();
  const auto [entry, is_new] = arrays_.try_emplace(key, all.size());
  if (is_new) all.push_back(std::move(array));
  return entry->second;
}

u32 ProgramBuilder::shared_array(const ptx::Variable& variable) {
  const auto kind = variable.size == 0 ? SharedArray::Kind::kDynamic : SharedArray::Kind::kStatic;
  const auto size = static_cast<u32>(std::min<u64>(variable.size, kSharedAddressMask));
  std::string_view whole = variable.name;
  std::vector<u32> part;
  for (std::size_t mark = 0; (mark = whole.rfind("_$_")) != whole.npos;
       whole = whole.substr(0, mark)) {
    u32 index = 0;
    const auto [end, error] = std::from_chars(&whole[mark] + 3, whole.data() + whole.size(), index);
    if (error != std::errc() || end != whole.data() + whole.size()) break;
    part.insert(part.begin(), index);
  }
  std::string name = report::short_name(whole);
  // A variable of an extern "C" function is demangled as if that were its namespace.
  if (whole.starts_with("_ZZ")) name.erase(0, name.rfind(':') + 1);
  // clang calls a kernel's __local array kernel_$_name.
  if (const std::size_t mark = name.rfind("_$_"); mark != std::string::npos)
    name.erase(0, mark + 3);
  return find_or_add(&variable, {kind, std::move(name), size, 0, std::move(part)});
}

u32 ProgramBuilder::reserved_shared_array() {
  return find_or_add(nullptr, {SharedArray::Kind::kReserved, "the reserved shared memory",
                               kSm90.shared_bytes_reserved_per_block});
}

void ProgramBuilder::need(const Symbol& function) {
  if (std::ranges::find(needed_, &function) == needed_.end()) needed_.push_back(&function);
}

}  // namespace gridlock::isa
