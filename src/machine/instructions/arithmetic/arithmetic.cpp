#include "machine/instructions/arithmetic/arithmetic.h"

#include <algorithm>
#include <utility>

namespace gridlock::machine::arithmetic {
namespace {

bool has_any(const ptx::Instruction& instruction, std::initializer_list<std::string_view> wanted) {
  return std::ranges::find_first_of(instruction.modifiers, wanted) != instruction.modifiers.end();
}

}  // namespace

bool on_halves(const ptx::Instruction& instruction) {
  return has_any(instruction, {"f16", "f16x2", "bf16", "bf16x2"});
}
bool approximates(const ptx::Instruction& instruction) {
  return has_any(instruction, {"approx", "full"}) && !on_halves(instruction);
}
bool on_floats(const ptx::Instruction& instruction) {
  return has_any(instruction, {"f32", "f64"}) && !on_halves(instruction) &&
         !approximates(instruction);
}
bool sets_carry(const ptx::Instruction& instruction) { return has_any(instruction, {"cc"}); }
bool on_integers(const ptx::Instruction& instruction) {
  return !has_any(instruction, {"f32", "f64", "cc"}) && !on_halves(instruction);
}

void require(const Decoder& decoder, bool condition) {
  if (!condition) decoder.refuse();
}

Type take_type_among(Decoder& decoder, std::initializer_list<Type> types) {
  const Type type = decoder.take_type();
  require(decoder, std::ranges::find(types, type) != types.end());
  return type;
}

const Operand& vector_operand(const Decoder& decoder, std::size_t index, std::size_t length) {
  const Operand& operand = decoder.operand(index);
  require(decoder, operand.kind == Operand::Kind::kVector && operand.elements.size() == length);
  return operand;
}

void emit(Decoder& decoder, Handler run, std::initializer_list<Type> types, Flow flow,
          u64 immediate) {
  require(decoder, decoder.operand_count() == types.size());
  std::vector<Typed> sources;
  for (std::size_t i = 1; i < types.size(); ++i) {
    sources.push_back({decoder.operand(i), types.begin()[i]});
  }
  decoder.emit(run, {{decoder.operand(0), *types.begin()}}, sources, flow, immediate);
}

void emit_uniform(Decoder& decoder, Handler run, Type type, std::size_t sources, Flow flow,
                  u64 immediate) {
  if (sources == 1) return emit(decoder, run, {type, type}, flow, immediate);
  if (sources == 2) return emit(decoder, run, {type, type, type}, flow, immediate);
  emit(decoder, run, {type, type, type, type}, flow, immediate);
}

Typed compute(Decoder& decoder, Handler run, Type type, const std::vector<Typed>& sources,
              Flow flow, u64 immediate) {
  Typed result{decoder.temporary(type), type};
  decoder.emit(run, {result}, sources, flow, immediate);
  return result;
}

void lower(Decoder& decoder, std::string_view spelling, std::vector<Operand> operands,
           std::optional<Operand> guard) {
  ptx::Instruction part{.guard = std::move(guard), .operands = std::move(operands)};
  std::string* word = &part.opcode;
  for (const char c : spelling) {
    if (c == '.') {
      word = &part.modifiers.emplace_back();
    } else {
      *word += c;
    }
  }
  decoder.lower(part);
}

Operand lower_to(Decoder& decoder, Type type, std::string_view spelling,
                 std::vector<Operand> sources) {
  Operand result = decoder.temporary(type);
  sources.insert(sources.begin(), result);
  lower(decoder, spelling, std::move(sources));
  return result;
}

std::optional<u64> literal_at(const Decoder& decoder, std::size_t index) {
  const Operand& operand = decoder.operand(index);
  if (operand.kind != Operand::Kind::kInteger) return std::nullopt;
  return operand.value;
}

Operand literal(s64 value) { return {.kind = Operand::Kind::kInteger, .value = value}; }

Operand vector_of(std::vector<Operand> elements) {
  return {.kind = Operand::Kind::kVector, .elements = std::move(elements)};
}

Operand negation_of(Operand predicate) {
  predicate.negated = !predicate.negated;
  return predicate;
}

Handler by_size(const Decoder& decoder, Type type, Handler for16, Handler for32, Handler for64) {
  const unsigned size = ptx::size_of(type);
  const Handler run = size == 2 ? for16 : size == 4 ? for32 : size == 8 ? for64 : nullptr;
  require(decoder, run != nullptr);
  return run;
}

}  // namespace gridlock::machine::arithmetic
