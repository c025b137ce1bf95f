// ld, ldu and st.
#include "machine/instructions/async/completion.h"
#include "machine/instructions/instruction_set.h"
#include "machine/instructions/memory/modifiers.h"
#include "machine/port/port.h"

namespace gridlock::machine {
namespace {

constexpr u32 kMaxBytes = 16;

struct Transfer {
  Site site;
  ptx::Space space;
  u32 count;
};

Transfer take_transfer(Decoder& decoder, Site::Kind kind) {
  Transfer transfer{{.kind = kind}, take_space(decoder), take_vector_length(decoder)};
  Site& site = transfer.site;
  site.order = take_order(decoder).value_or(Order::kWeak);
  site.scope = take_scope(decoder).value_or(Scope::kSystem);
  site.is_volatile = decoder.take("volatile");
  if (site.is_volatile) site.order = Order::kRelaxed;
  decoder.take("mmio");
  site.bypasses_l1 = decoder.take_one_of({"cg", "cv"}).has_value();
  decoder.take_one_of({"ca", "cs", "lu", "wb", "wt"});
  take_cache_hints(decoder);
  site.type = decoder.take_type();
  site.element_size = ptx::size_of(site.type);
  if (site.element_size * transfer.count > kMaxBytes) decoder.refuse();
  site.size = site.element_size * transfer.count;
  return transfer;
}

void decode_load(Decoder& decoder) {
  auto [site, space, count] = take_transfer(decoder, Site::Kind::kLoad);
  site.read_only = decoder.take("nc") || decoder.opcode() == Opcode::kLdu;
  const std::vector<Typed> values = elements_of(decoder, decoder.operand(0), site.type, count);
  if (decoder.argument_at(decoder.operand(1), site.size - site.element_size, site.type)) {
    for (u32 i = 0; i < count; ++i) {
      const auto argument =
          decoder.argument_at(decoder.operand(1), i * site.element_size, site.type);
      if (!argument) decoder.refuse();
      decoder.copy(values[i], {*argument, site.type});
    }
    return;
  }
  const AddressOperand address = decoder.address(decoder.operand(1), space);
  emit_access(decoder, site, port::load_handler(site, address.space), values, address);
}

void decode_store(Decoder& decoder) {
  auto [site, space, count] = take_transfer(decoder, Site::Kind::kStore);
  if (take_async_store(decoder)) site.async = Async::kBarrier;
  const AddressOperand address = decoder.address(decoder.operand(0), space);
  emit_access(decoder, site, port::store_handler(site, address.space), {}, address,
              elements_of(decoder, decoder.operand(1), site.type, count));
  if (site.async != Async::kNone) emit_completion(decoder, decoder.operand(2), space, site.size);
}

}  // namespace

Forms load_store_forms() {
  static constexpr InstructionForm kForms[] = {
      {Opcode::kLd, decode_load,
       "every space, order and scope; up to 128 bits; .nc and cache hints"},
      {Opcode::kLdu, decode_load, "as ld.global.nc"},
      {Opcode::kSt, decode_store,
       "every space, order and scope; up to 128 bits; .async, to a peer's shared memory; not "
       "st.bulk"},
  };
  return kForms;
}

}  // namespace gridlock::machine
