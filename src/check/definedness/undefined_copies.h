// Tells a result that was copied from an undefined value from the harmless copies of such values:
// a structure's padding, and the spare slots of a library's tile.
#pragma once

#include <map>

#include "machine/execution.h"

namespace gridlock::check {

class UndefinedCopies {
 public:
  void reset() {
    sites_.clear();
    indices_.clear();
    in_host_memory_.clear();
  }

  // The lane stores nothing but undefined bytes to global memory. `read` is where they came from.
  void add(machine::Execution& x, const machine::Access& store, u32 lane,
           const machine::Fault& read);
  // Memory that the host can reach keeps no marks, so there a later store takes the copy back.
  void overwrite(machine::Execution& x, const machine::Access& store);

 private:
  struct SiteRole {
    bool in_library;
    bool has_siblings;  // other stores come from the same expression, as a structure's members do
  };
  const SiteRole& role_of(const machine::Execution& x, u32 site);

  std::map<u32, SiteRole> sites_;
  // By the read's site, the store's site and the allocation: the place in the outcome's list.
  std::map<std::tuple<u32, u32, u32>, std::size_t> indices_;
  // By the address that follows a lane's bytes: the place in that list, and among its ranges.
  std::map<memory::Address, std::pair<std::size_t, std::size_t>> in_host_memory_;
};

}  // namespace gridlock::check
