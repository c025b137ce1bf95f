#include "machine/instructions/arithmetic.h"

#include <algorithm>
#include <utility>

#include "machine/instruction_set.h"

namespace gridlock::machine {

std::vector<InstructionForm> arithmetic_instructions() {
  using namespace arithmetic;
  std::vector<InstructionForm> all;
  for (const Forms family :
       {move_forms(), integer_forms(), carry_forms(), bit_forms(), compare_forms(), float_forms(),
        approximate_forms(), half_forms(), convert_forms(), video_forms(), matrix_forms(),
        matrix_memory_forms()}) {
    all.insert(all.end(), family.begin(), family.end());
  }
  return all;
}

namespace arithmetic {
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

void require(const Decoding& decoding, bool condition) {
  if (!condition) decoding.refuse();
}

Type take_type_among(Decoding& decoding, std::initializer_list<Type> types) {
  const Type type = decoding.take_type();
  require(decoding, std::ranges::find(types, type) != types.end());
  return type;
}

const Operand& vector_operand(const Decoding& decoding, std::size_t index, std::size_t length) {
  const Operand& operand = decoding.operand(index);
  require(decoding, operand.kind == Operand::Kind::kVector && operand.elements.size() == length);
  return operand;
}

void emit(Decoding& decoding, Handler run, std::initializer_list<Type> types, Flow flow,
          u64 immediate) {
  require(decoding, decoding.operand_count() == types.size());
  std::vector<Typed> sources;
  for (std::size_t i = 1; i < types.size(); ++i) {
    sources.push_back({decoding.operand(i), types.begin()[i]});
  }
  decoding.emit(run, {{decoding.operand(0), *types.begin()}}, sources, flow, immediate);
}

void emit_uniform(Decoding& decoding, Handler run, Type type, std::size_t sources, Flow flow,
                  u64 immediate) {
  if (sources == 1) return emit(decoding, run, {type, type}, flow, immediate);
  if (sources == 2) return emit(decoding, run, {type, type, type}, flow, immediate);
  emit(decoding, run, {type, type, type, type}, flow, immediate);
}

Typed compute(Decoding& decoding, Handler run, Type type, const std::vector<Typed>& sources,
              Flow flow, u64 immediate) {
  Typed result{decoding.temporary(type), type};
  decoding.emit(run, {result}, sources, flow, immediate);
  return result;
}

void lower(Decoding& decoding, std::string_view spelling, std::vector<Operand> operands,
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
  decoding.lower(part);
}

Operand lower_to(Decoding& decoding, Type type, std::string_view spelling,
                 std::vector<Operand> sources) {
  Operand result = decoding.temporary(type);
  sources.insert(sources.begin(), result);
  lower(decoding, spelling, std::move(sources));
  return result;
}

std::optional<u64> literal_at(const Decoding& decoding, std::size_t index) {
  const Operand& operand = decoding.operand(index);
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

Handler by_size(const Decoding& decoding, Type type, Handler for16, Handler for32, Handler for64) {
  const unsigned size = ptx::size_of(type);
  const Handler run = size == 2 ? for16 : size == 4 ? for32 : size == 8 ? for64 : nullptr;
  require(decoding, run != nullptr);
  return run;
}

}  // namespace arithmetic
}  // namespace gridlock::machine
