// The addresses that kernels see outside global memory.
#pragma once

#include "isa/lanes.h"

namespace gridlock::isa {

// The high halves of generic addresses. They lie above any address of the host.
constexpr u32 kSharedWindow = 0x10010;
constexpr u32 kLocalWindow = 0x10020;
constexpr u32 kParameterWindow = 0x10030;
constexpr u32 kFunctionWindow = 0x10040;

// Above these bits a shared address holds 0 for the block's own memory, else a cluster rank + 1.
constexpr u32 kSharedAddressBits = 24;
constexpr u32 kSharedAddressMask = (1U << kSharedAddressBits) - 1;

// A descriptor of wgmma holds only these bits of a shared address.
constexpr u32 kDescriptorAddressMask = (1U << 18) - 1;

// Local and parameter addresses start here, so that null is never valid.
constexpr u32 kFirstPrivateAddress = 0x10000;

constexpr u64 in_window(u32 window, u32 address) { return u64{window} << 32 | address; }

}  // namespace gridlock::isa
