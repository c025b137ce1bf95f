// The debug information of this process.
#pragma once

#include <elfutils/libdw.h>

#include <cstdint>
#include <functional>
#include <vector>

namespace gridlock::host {

// Calls `visit` with the compilation unit that holds the code, if one does, and with the address as
// that unit counts it. One thread at a time gets in, and the entries are valid only until it
// leaves.
void visit_unit_at(std::uintptr_t address,
                   const std::function<void(Dwarf_Die* unit, Dwarf_Addr address)>& visit);

// The entries that hold the address, innermost first.
std::vector<Dwarf_Die> scopes_at(Dwarf_Die* unit, Dwarf_Addr address);

// 0 if the entry has no such attribute.
Dwarf_Word number_of(Dwarf_Die* entry, unsigned attribute);

}  // namespace gridlock::host
