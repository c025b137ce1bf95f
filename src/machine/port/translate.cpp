#include "machine/port/translate.h"

#include <utility>

#include "isa/addresses.h"
#include "machine/port/vector_access.h"

namespace gridlock::machine::port {
namespace {

using memory::Allocation;
using ptx::Space;

constexpr s64 kFarBefore = 1 << 20;

// The memory that an address was meant for.
struct Region {
  Space space = Space::kGlobal;
  u64 start = 0;
  u64 size = 0;  // 0 if nothing there can be reached
};

Space space_of(u64 generic) {
  switch (generic >> 32) {
    case kSharedWindow:
      return Space::kShared;
    case kLocalWindow:
      return Space::kLocal;
    case kParameterWindow:
      return Space::kParam;
    default:
      return Space::kGlobal;
  }
}

bool allows(const Allocation& allocation, const Site& site) {
  using enum Allocation::Restriction;
  const Allocation::Restriction restriction = allocation.restriction;
  return restriction == kNone || restriction == kWriteOnly ||
         (site.kind == Site::Kind::kLoad &&
          (restriction == kReadOnly || restriction == kMappedForReading));
}

bool reaches(const Launch& launch, const Allocation& allocation) {
  const bool is_one_devices = allocation.kind == Allocation::Kind::kDevice ||
                              allocation.kind == Allocation::Kind::kVariable;
  return allocation.device == launch.device || !is_one_devices ||
         (allocation.peers >> launch.device & 1) != 0 ||
         (!allocation.is_pooled && (launch.peers >> allocation.device & 1) != 0);
}

// Null unless it lets the launch's device make this access.
const Allocation::Grant* grant_for(const Execution& x, const Site& site, const Allocation& reserved,
                                   u64 offset) {
  const Allocation::Grant* const grant = reserved.grant_at(offset);
  if (grant == nullptr) return nullptr;
  const u32 devices = site.kind == Site::Kind::kLoad ? grant->readers : grant->writers;
  return (devices >> x.grid->launch->device & 1) != 0 ? grant : nullptr;
}

[[gnu::noinline]] Region granted_region(const Execution& x, u64 address, Access& access) {
  const Allocation& reserved = *access.allocation;
  const u64 offset = address - reserved.address;
  const Allocation::Grant* const grant = grant_for(x, *access.site, reserved, offset);
  if (grant == nullptr) return {};
  access.base = std::max(grant->bytes.begin, offset / kWindowBytes * kWindowBytes);
  access.data = reserved.data + access.base;
  return {Space::kGlobal, reserved.address + access.base,
          std::min(grant->bytes.end - access.base, kWindowBytes)};
}

// A GPU gives such a read its value, and so do we: a program whose finding is suppressed works.
[[gnu::cold]] void report_forbidden_read(Execution& x, const Addresses& addresses,
                                         const Allocation& allocation, u64 offset) {
  if (offset >= allocation.size) return;
  x.report({.kind = Fault::Kind::kRestricted,
            .at = x.place(addresses.site, first_lane(addresses.lanes)),
            .subject = Subject::in(allocation, static_cast<s64>(offset), addresses.size)});
}

// Whether the access goes ahead, in spite of the allocation's restriction.
inline bool gets_through(Execution& x, const Addresses& addresses, const Allocation& allocation,
                         u64 address) {
  const Site& site = x.sites[addresses.site];
  if (allocation.restriction == Allocation::Restriction::kWriteOnly &&
      site.kind != Site::Kind::kStore) {
    report_forbidden_read(x, addresses, allocation, address - allocation.address);
  }
  return allows(allocation, site);
}

// The bounds are the view's, but the checks hear of its parent, so that they see races between
// the two, and between views that overlap.
[[gnu::noinline]] Region view_region(Execution& x, const Addresses& addresses,
                                     const Allocation& view, u64 address, Access& access) {
  if (!gets_through(x, addresses, view, address)) return {};
  const u64 window = std::min(address - view.address, view.size) / kWindowBytes * kWindowBytes;
  access.allocation = view.parent;
  access.base = view.origin + window;
  access.data = view.parent->data + access.base;
  return {Space::kGlobal, view.address + window, std::min(view.size - window, kWindowBytes)};
}

inline Region global_region(Execution& x, const Addresses& addresses, u64 address, Access& access) {
  Allocation*& recent = x.port.tlb.recent(access.site_id);
  if (recent == nullptr || address - recent->address >= recent->size || recent->freed)
      [[unlikely]] {
    recent = x.context->memory.find(address);
    if (recent == nullptr) recent = x.context->memory.nearest(address);
    // A view is never kept as recent, so that no other access has to ask for one.
    if (recent != nullptr && recent->parent != nullptr) {
      const Allocation& view = *std::exchange(recent, nullptr);
      if (view.freed || address < view.address) return {};
      return view_region(x, addresses, view, address, access);
    }
    if (recent != nullptr && !reaches(*x.grid->launch, *recent)) recent = nullptr;
    if (recent == nullptr || recent->freed || address < recent->address) return {};
  }
  access.allocation = recent;
  if (recent->restriction != Allocation::Restriction::kNone &&
      !gets_through(x, addresses, *recent, address)) [[unlikely]] {
    const bool has_grants = recent->restriction == Allocation::Restriction::kGranted;
    return has_grants ? granted_region(x, address, access) : Region{};
  }
  access.base = std::min(address - recent->address, recent->size) / kWindowBytes * kWindowBytes;
  access.data = recent->data + access.base;
  return {Space::kGlobal, recent->address + access.base,
          std::min(recent->size - access.base, kWindowBytes)};
}

inline Region shared_region(Execution& x, u64 address, Access& access) {
  if (x.block->shared.empty()) return {Space::kShared};
  const u32 within = address & kSharedAddressMask;
  const u32 rank = static_cast<u32>(address) >> kSharedAddressBits;
  access.owner = x.block;
  if (rank != 0) [[unlikely]] {
    const std::vector<Block*>& peers = x.block->cluster->blocks;
    if (rank > peers.size()) return {Space::kShared};
    access.owner = peers[rank - 1];
  }
  Allocation& array = access.owner->shared[x.grid->nearest_array[within >> Grid::kSharedPageBits]];
  access.allocation = &array;
  access.data = array.data;
  return {Space::kShared, address - within + array.address,
          access.owner->live_warps != 0 ? array.size : 0};
}

Region private_region(Execution& x, Space space, u64 address, Access& access) {
  const u64 start = in_window(address >> 32, kFirstPrivateAddress);
  if (space == Space::kLocal) {
    const LocalRange reach = local_reach(x, *access.site);
    access.base = reach.offset / 4 * sizeof(Plane);
    access.data = reinterpret_cast<std::byte*>(x.warp->local.data()) + access.base;
    return {space, start + reach.offset, reach.size};
  }
  access.data = const_cast<std::byte*>(x.grid->arguments.data());  // loads only, by the size
  return {space, start, access.site->kind == Site::Kind::kLoad ? x.grid->arguments.size() : 0};
}

// An unsigned index below zero points 2^32 elements past its place. A signed one that has
// overflowed points as far before it, and is told only where that place is in bounds.
void look_for_wrapped_index(const memory::AddressSpace& memory, u64 address, Fault& fault) {
  constexpr u32 kLargestElement = 1024;
  const u32 size = fault.subject.size;
  // One element may hold the access, or a vector access several elements.
  for (u32 element = 1; element <= kLargestElement; element += std::min(element, size)) {
    for (const s32 wraps : {static_cast<s32>(element), -static_cast<s32>(element)}) {
      const u64 meant = address - (static_cast<u64>(s64{wraps}) << 32);
      const Allocation* const array = wraps > 0 ? memory.nearest(meant) : memory.find(meant);
      if (array == nullptr || array->freed) continue;
      const auto offset = static_cast<s64>(meant - array->address);
      if (wraps > 0 ? offset >= static_cast<s64>(array->size) : offset < s64{element} << 31)
        continue;
      fault.subject = Subject::in(*array, offset, size);
      fault.wraps = wraps;
      return;
    }
  }
}

[[gnu::cold]] void report_fault(Execution& x, const Addresses& addresses, const Access& access,
                                const Region& region, u64 address) {
  const auto offset = static_cast<s64>(address - region.start);
  Fault fault{Fault::Kind::kOutOfBounds, x.place(addresses.site, first_lane(addresses.lanes))};
  fault.subject = {.offset = static_cast<s64>(address), .size = addresses.size};
  bool is_wild = false;
  if (region.space == Space::kGlobal) {
    const Allocation* const nearest = x.context->memory.nearest(address);
    is_wild = nearest == nullptr;
    if (!is_wild) {
      fault.subject = Subject::in(*nearest, address - nearest->address, addresses.size);
      const u64 within = address - nearest->address;
      const bool has_grants = nearest->restriction == Allocation::Restriction::kGranted;
      const bool is_open = has_grants ? grant_for(x, *access.site, *nearest, within) != nullptr
                                      : reaches(*x.grid->launch, *nearest);
      if (!is_open && !nearest->freed && within < nearest->size) {
        fault.kind = Fault::Kind::kUnreachable;
        return x.halt(Ending::kIllegalAddress, fault);
      }
      if (!has_grants && !allows(*nearest, *access.site)) fault.kind = Fault::Kind::kRestricted;
      if (nearest->freed || nearest->restriction == Allocation::Restriction::kFreedByGraph) {
        fault.kind = Fault::Kind::kFreed;
      }
    }
    // A large allocation has a wide gap before it.
    if (is_wild || (fault.kind == Fault::Kind::kOutOfBounds && fault.subject.offset < -kFarBefore))
      look_for_wrapped_index(x.context->memory, address, fault);
  } else if (access.allocation != nullptr) {
    fault.subject = Subject::in(*access.allocation, offset, addresses.size);
    if (access.owner->live_warps == 0) fault.kind = Fault::Kind::kExitedBlock;
  } else if (region.space != Space::kShared) {
    fault.subject.kind =
        region.space == Space::kLocal ? Subject::Kind::kLocal : Subject::Kind::kParameter;
    fault.subject.offset = offset;
    fault.subject.array = access.site->facts->array_bytes;
  }
  const bool misaligned = !is_wild && address % addresses.size != 0;
  if (misaligned && static_cast<u64>(offset) < region.size) fault.kind = Fault::Kind::kMisaligned;
  // A GPU goes on after a small overrun, and so do we: there may be more to find.
  if (!is_wild && !misaligned) return x.report(fault);
  x.halt(is_wild ? Ending::kIllegalAddress : Ending::kMisalignedAddress, fault);
}

}  // namespace

bool resolve(Execution& x, Addresses& addresses, Access& access) {
  const Site& site = x.sites[addresses.site];
  const u32 lead = first_lane(addresses.lanes), size = addresses.size;
  const bool narrow = site.space == Space::kShared || site.space == Space::kLocal;
  const u64 address = narrow ? static_cast<u32>(addresses.planes[0][lead] + addresses.offset)
                             : Source<u64>{addresses.planes}[lead] + addresses.offset;
  static_cast<Actor&>(access) = x.actor(addresses.site, 0);
  access.allocation = nullptr;
  access.owner = nullptr;
  access.base = 0;
  const Space space = site.space == Space::kGeneric ? space_of(address) : site.space;
  const Region region = space == Space::kGlobal   ? global_region(x, addresses, address, access)
                        : space == Space::kShared ? shared_region(x, address, access)
                                                  : private_region(x, space, address, access);
  // An atomic on a byte works on the aligned word around it, which may end past the allocation.
  const bool whole_words = site.strong() && site.kind != Site::Kind::kStore && size <= 4;
  const u64 reach = whole_words ? round_up(region.size, 4) : region.size;

  const Window window{region.start, static_cast<u32>(reach), narrow, space == Space::kLocal};
  if (reach < size || !kVectorAccess.place_lanes(addresses, window, access)) [[unlikely]] {
    report_fault(x, addresses, access, region, address);
    addresses.lanes &= ~lane_bit(lead);
    return false;
  }
  addresses.lanes &= ~access.lanes;
  access.writes = site.kind == Site::Kind::kLoad ? 0 : access.lanes;
  access.size = size;
  access.rotation = access.first_byte = 0;
  access.issuer = Access::kOwnLanes;
  access.op = nullptr;
  return true;
}

void clear_destinations(Execution& x, const Op& op, LaneMask lanes) {
  for (u32 operand = 0; operand < op.destinations; ++operand) {
    for (u32 plane = 0; plane < x.program->planes_of(op, operand); ++plane) {
      fill(x.destination(op[operand])[plane], 0, lanes);
    }
  }
}

}  // namespace gridlock::machine::port
