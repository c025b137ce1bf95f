// A wgmma owns its registers until it is waited for, and sees other writes to them only after a
// wgmma.fence. This pass finds the instructions that may break either rule on some path, and puts
// a probe before each. The race check then tells whether they do on the path that a warp takes.
//
// Registers of PTX are virtual, and the compiler copies them and moves arithmetic as it pleases. So
// a copy is no use, but hands the ownership on. And a write counts as later than a fence only if it
// can't have been moved there: its value comes from a load or a wait that follows the fence.
#pragma once

#include "base/integers.h"

namespace gridlock::isa {

struct RegisterProbe {
  enum class Kind : u32 {
    kProduct,     // marks a wgmma
    kWrite,       // marks a write that needs a fence
    kRead,        // of a register that the marked wgmma may still own
    kOverwrite,   // likewise
    kAfterWrite,  // a wgmma that takes what the marked write gave
  };

  Kind kind;
  u32 mark;  // its site
};

class Lowering;

void probe_product_registers(Lowering& lowering);

}  // namespace gridlock::isa
