// tensormap.replace and tensormap.cp_fenceproxy, as ordinary loads, stores and fences.
#include "machine/tensor_map.h"

#include <fmt/core.h>

#include "machine/instructions/arithmetic/arithmetic.h"
#include "machine/instructions/memory/modifiers.h"

namespace gridlock::machine {
namespace {

using namespace arithmetic;

struct Field {
  std::string_view name;
  u32 offset;
  u32 bytes;
  u32 count = 0;  // of one that has a value for each axis
};

constexpr Field kFields[] = {
    {"global_address", offsetof(TensorMap, address), 8},
    {"rank", offsetof(TensorMap, last_axis), 1},
    {"elemtype", offsetof(TensorMap, type), 1},
    {"interleave_layout", offsetof(TensorMap, interleave), 1},
    {"swizzle_mode", offsetof(TensorMap, swizzle), 1},
    {"fill_mode", offsetof(TensorMap, fills_with_nan), 1},
    {"box_dim", offsetof(TensorMap, box), 4, TensorMap::kMaxRank},
    {"global_dim", offsetof(TensorMap, extents), 4, TensorMap::kMaxRank},
    {"element_stride", offsetof(TensorMap, steps), 4, TensorMap::kMaxRank},
    {"global_stride", offsetof(TensorMap, strides), 8, TensorMap::kMaxRank - 1},
};

void decode_replace(Decoder& decoder) {
  const Field* const field =
      std::ranges::find_if(kFields, [&](const Field& one) { return decoder.take(one.name); });
  require(decoder, field != std::end(kFields) && decoder.take("tile") && decoder.take("b1024"));
  decoder.take_type();
  const ptx::Space space = take_space(decoder);
  const u64 axis = field->count != 0 ? literal_at(decoder, 1).value_or(field->count) : 0;
  require(decoder, axis == 0 || axis < field->count);
  Operand address = decoder.operand(0), value = decoder.instruction().operands.back();
  address.value += field->offset + axis * field->bytes;
  // The assemblers before CUDA 12.5 took a stride in units of 16 bytes.
  if (field->offset == offsetof(TensorMap, strides) && decoder.module().version() < 85)
    value = lower_to(decoder, Type::kB64, "shl.b64", {value, literal(4)});
  const char* const suffix = space == ptx::Space::kShared   ? ".shared"
                             : space == ptx::Space::kGlobal ? ".global"
                                                            : "";
  lower(decoder, fmt::format("st{}.b{}", suffix, 8 * field->bytes), {address, value});
}

// Each lane copies one word, as the warp acts as one.
void decode_copy_and_fence(Decoder& decoder) {
  for (const char* const modifier :
       {"global", "shared::cta", "tensormap::generic", "release", "sync", "aligned"})
    require(decoder, decoder.take(modifier));
  constexpr const char* kScopes[] = {"cta", "cluster", "gpu", "sys"};
  const std::optional<Scope> scope = take_scope(decoder);
  require(decoder, scope && literal_at(decoder, 2) == sizeof(TensorMap));
  const auto own_word = [&](u32 index, ptx::Space space) {
    const Typed start = whole_address(decoder, decoder.operand(index), space);
    const Operand lane{.kind = Operand::Kind::kSpecial, .name = "%laneid"};
    return address_operand(lower_to(decoder, start.type,
                                    start.type == Type::kU32 ? "mad.lo.u32" : "mad.wide.u32",
                                    {lane, literal(4), start.operand}));
  };
  lower(decoder, "bar.warp.sync", {literal(-1)});
  const Operand word =
      lower_to(decoder, Type::kB32, "ld.shared.b32", {own_word(1, ptx::Space::kShared)});
  lower(decoder, "st.global.b32", {own_word(0, ptx::Space::kGlobal), word});
  lower(decoder, "bar.warp.sync", {literal(-1)});
  lower(decoder,
        fmt::format("fence.proxy.tensormap::generic.release.{}", kScopes[static_cast<u8>(*scope)]),
        {});
}

void decode_tensor_map(Decoder& decoder) {
  if (decoder.take("replace")) return decode_replace(decoder);
  require(decoder, decoder.take("cp_fenceproxy"));
  decode_copy_and_fence(decoder);
}

}  // namespace

Forms tensor_map_forms() {
  static constexpr InstructionForm kForms[] = {
      {Opcode::kTensormap, decode_tensor_map, ".replace of every field of sm_90; .cp_fenceproxy"}};
  return kForms;
}

}  // namespace gridlock::machine
