// cp.async. The bytes move at once; the race check holds the copy in flight until it is waited for.
#include "machine/instructions/async/completion.h"
#include "machine/instructions/instruction_set.h"
#include "machine/instructions/memory/modifiers.h"
#include "machine/port/port.h"

namespace gridlock::machine {
namespace {

using ptx::Type;

// Loads as many bytes as the second source says, and fills the rest with zeros.
void load_prefix(Registers& registers, const Op& op) {
  Execution& x = execution(registers);
  port::load_prefix(x, op, *x.planes(op[op.destinations + 1]));
}

// How many of the bytes come from memory: a count, or a predicate that says none.
Typed source_length(Decoder& decoder, s64 size, bool has_policy) {
  if (decoder.operand_count() < (has_policy ? 5U : 4U)) return {integer_operand(size), Type::kU32};
  const ptx::Operand& given = decoder.operand(3);
  if (given.kind != ptx::Operand::Kind::kRegister || decoder.register_type(given) != Type::kPred) {
    return {given, Type::kU32};
  }
  const ptx::Operand length = decoder.temporary(Type::kU32);
  decoder.lower({.opcode = "selp",
                 .modifiers = {"u32"},
                 .operands = {length, integer_operand(0), integer_operand(size), given}});
  return {length, Type::kU32};
}

void decode_copy(Decoder& decoder) {
  if (!decoder.take("async")) decoder.refuse();
  const bool has_policy = decoder.take("L2::cache_hint");
  take_cache_hints(decoder);
  if (decode_groups(decoder, Async::kGroup)) return;
  if (decoder.take("mbarrier") && decoder.take("arrive") && decoder.take("b64"))
    return decode_arrival_of_copies(decoder);
  const s64 size = decoder.operand(2).value;
  const auto cache = decoder.take_one_of({"ca", "cg"});
  if (!cache || (size != 4 && size != 8 && size != 16)) decoder.refuse();
  const AddressOperand to = decoder.address(decoder.operand(0), take_space(decoder));
  const AddressOperand from = decoder.address(decoder.operand(1), take_space(decoder));
  std::vector<Typed> words;
  for (s64 at = 0; at < size; at += 4) words.push_back({decoder.temporary(Type::kB32), Type::kB32});
  Site site{.kind = Site::Kind::kLoad,
            .async = Async::kGroup,
            .size = static_cast<u8>(size),
            .element_size = 4,
            .bypasses_l1 = *cache == 1};
  emit_access(decoder, site, load_prefix, words, from, {source_length(decoder, size, has_policy)});
  site.kind = Site::Kind::kStore;
  emit_access(decoder, site, port::store_any, {}, to, words);
}

}  // namespace

Forms async_copy_forms() {
  static constexpr InstructionForm kForms[] = {
      {Opcode::kCp, decode_copy, ".async, with groups and mbarriers"}};
  return kForms;
}

}  // namespace gridlock::machine
