// What the instructions for textures and for surfaces share.
#pragma once

#include "isa/decode/decoder.h"
#include "machine/instructions/texture/sampling.h"
#include "machine/port/port.h"

namespace gridlock::machine {

Geometry take_geometry(Decoder& decoder);

// Of [object, {coordinates}], or of [object, sampler, {coordinates}].
struct ImageOperand {
  std::array<Typed, 3> at;  // 0 where there is none
  Typed layer;
  Typed handle;
  std::optional<Typed> sampler;
};
ImageOperand image_operand(Decoder& decoder, const ptx::Operand& operand, Geometry geometry,
                           ptx::Type coordinate_type);

// At which an instruction reads its object.
u32 add_descriptor_site(Decoder& decoder);

// Calls visit(texture, lanes) for each object that active lanes name. Returns the lanes that
// faulted.
template <class Visit>
LaneMask for_each_texture(Execution& x, u32 site, Source<u64> handles, Visit visit) {
  LaneMask faulted = x.active;
  for (LaneMask rest = x.active; rest != 0 && !x.stopped;) {
    const u64 handle = handles[first_lane(rest)];
    LaneMask lanes = 0;
    for (const u32 lane : lanes_of(rest)) lanes |= handles[lane] == handle ? lane_bit(lane) : 0;
    rest &= ~lanes;
    const std::byte* const descriptor =
        port::load_descriptor(x, site, first_lane(lanes), handle, sizeof(Texture));
    if (descriptor == nullptr) continue;
    faulted &= ~lanes;
    visit(*reinterpret_cast<const Texture*>(descriptor), lanes);
  }
  return faulted;
}

Fault fault_outside(const Execution& x, u32 site, u32 lane, const Outside& outside);

// txq and suq.
void decode_image_query(Decoder& decoder);

}  // namespace gridlock::machine
