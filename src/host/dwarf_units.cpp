#include "host/dwarf_units.h"

#include <elfutils/libdwfl.h>
#include <unistd.h>

#include <mutex>

namespace gridlock::host {
namespace {

// Only what is in the file itself: the default would ask a debuginfod server.
int no_separate_debug_file(Dwfl_Module*, void**, const char*, Dwarf_Addr, const char*, const char*,
                           GElf_Word, char**) {
  return -1;
}

constexpr Dwfl_Callbacks kCallbacks{dwfl_linux_proc_find_elf, no_separate_debug_file, nullptr,
                                    nullptr};

// Lambdas and local classes nest their code in entries that don't hold its addresses.
bool find_scopes(Dwarf_Die* parent, Dwarf_Addr address, std::vector<Dwarf_Die>& innermost_first) {
  Dwarf_Die child;
  if (dwarf_child(parent, &child) != 0) return false;
  do {
    const bool holds = dwarf_haspc(&child, address) > 0;
    if (find_scopes(&child, address, innermost_first) || holds) {
      if (holds) innermost_first.push_back(child);
      return true;
    }
  } while (dwarf_siblingof(&child, &child) == 0);
  return false;
}

}  // namespace

void visit_unit_at(std::uintptr_t address,
                   const std::function<void(Dwarf_Die*, Dwarf_Addr)>& visit) {
  static std::mutex mutex;
  // Never ended, since a finding may be worded while the process exits.
  static Dwfl* const session = dwfl_begin(&kCallbacks);
  if (session == nullptr) return;
  const std::lock_guard lock(mutex);
  // Libraries may have been loaded since the last time; known ones keep what was read.
  dwfl_report_begin(session);
  dwfl_linux_proc_report(session, getpid());
  dwfl_report_end(session, nullptr, nullptr);
  Dwfl_Module* const module = dwfl_addrmodule(session, address);
  Dwarf_Addr bias = 0;
  // Each unit is asked, because clang writes no index of addresses.
  for (Dwarf_Die* unit = dwfl_module_nextcu(module, nullptr, &bias); unit != nullptr;
       unit = dwfl_module_nextcu(module, unit, &bias)) {
    if (dwarf_haspc(unit, address - bias) > 0) return visit(unit, address - bias);
  }
}

std::vector<Dwarf_Die> scopes_at(Dwarf_Die* unit, Dwarf_Addr address) {
  std::vector<Dwarf_Die> scopes;
  find_scopes(unit, address, scopes);
  return scopes;
}

Dwarf_Word number_of(Dwarf_Die* entry, unsigned attribute) {
  Dwarf_Attribute found;
  Dwarf_Word value = 0;
  dwarf_formudata(dwarf_attr(entry, attribute, &found), &value);
  return value;
}

}  // namespace gridlock::host
