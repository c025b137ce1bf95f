// Comparisons and tests.
#include <limits>

#include "machine/instructions/arithmetic/formulas.h"

namespace gridlock::machine::arithmetic {
namespace {

// Every comparison is one of these, perhaps with its operands swapped and its result inverted.
enum class Relation : u8 { kEqual, kLess, kLessOrEqual, kLessOrGreater, kUnordered };
enum class Inversion : u32 {};  // a mask

struct Comparison {
  std::string_view name;
  Relation relation;
  bool swapped = false;
  bool inverted = false;
};

// clang-format off
constexpr Comparison kIntegerComparisons[] = {
    {"eq", Relation::kEqual},            {"ne", Relation::kEqual, false, true},
    {"lt", Relation::kLess},             {"lo", Relation::kLess},
    {"gt", Relation::kLess, true},       {"hi", Relation::kLess, true},
    {"le", Relation::kLess, true, true}, {"ls", Relation::kLess, true, true},
    {"ge", Relation::kLess, false, true}, {"hs", Relation::kLess, false, true},
};
constexpr Comparison kFloatComparisons[] = {
    {"eq", Relation::kEqual},             {"neu", Relation::kEqual, false, true},
    {"ne", Relation::kLessOrGreater},     {"equ", Relation::kLessOrGreater, false, true},
    {"lt", Relation::kLess},              {"geu", Relation::kLess, false, true},
    {"gt", Relation::kLess, true},        {"leu", Relation::kLess, true, true},
    {"le", Relation::kLessOrEqual},       {"gtu", Relation::kLessOrEqual, false, true},
    {"ge", Relation::kLessOrEqual, true}, {"ltu", Relation::kLessOrEqual, true, true},
    {"nan", Relation::kUnordered},        {"num", Relation::kUnordered, false, true},
};
// clang-format on

template <class T, Relation kRelation>
constexpr u32 compare(T a, T b, Inversion inversion) {
  const bool holds = kRelation == Relation::kEqual           ? a == b
                     : kRelation == Relation::kLess          ? a < b
                     : kRelation == Relation::kLessOrEqual   ? a <= b
                     : kRelation == Relation::kLessOrGreater ? a < b || a > b
                                                             : is_nan(a) || is_nan(b);
  return mask_if(holds) ^ static_cast<u32>(inversion);
}

template <class High, Relation kRelation>
constexpr u32 compare_64(Halves a, Halves b, Inversion inversion) {
  const u32 by_low = mask_if(a.high == b.high) & compare<u32, kRelation>(a.low, b.low, {});
  const u32 by_high =
      kRelation == Relation::kLess ? compare<High, kRelation>(a.high, b.high, {}) : 0;
  return (by_low | by_high) ^ static_cast<u32>(inversion);
}

template <Relation kRelation>
constexpr u32 compare_flushed(float a, float b, Inversion inversion) {
  return compare<float, kRelation>(flush(a), flush(b), inversion);
}

template <Relation kRelation>
Handler integer_comparer(const Decoder& decoder, Type type) {
  return for_integer(decoder, type, []<class T>(T) {
    if constexpr (sizeof(T) == 8) {
      return lanewise<compare_64<std::conditional_t<std::is_signed_v<T>, s32, u32>, kRelation>>;
    } else {
      return lanewise<compare<T, kRelation>>;
    }
  });
}

template <Relation kRelation>
Handler float_comparer(Type type, bool flushes) {
  if (type == Type::kF64) return lanewise<compare<double, kRelation>>;
  return flushes ? lanewise<compare_flushed<kRelation>> : lanewise<compare<float, kRelation>>;
}

// One set or setp, with its modifiers taken.
class Comparer {
 public:
  Comparer(Decoder& decoder, Type type)
      : decoding_(decoder),
        type_(type),
        comparison_(take_comparison()),
        flushes_(decoder.take("ftz")),
        combination_(decoder.take_one_of({"and", "or", "xor"})) {
    require(decoder, decoder.operand_count() == (combination_ ? 4 : 3));
  }

  bool is_packed() const { return type_ == Type::kF16x2 || type_ == Type::kBf16x2; }
  bool combines() const { return combination_.has_value(); }

  // Compares the operands, or of packed ones the given half.
  void compare_into(const Operand& predicate, u32 half = 0) const {
    Typed a = source(1, half), b = source(2, half);
    if (comparison_.swapped) std::swap(a, b);
    decoding_.emit(handler(a.type), {{predicate, Type::kPred}}, {a, b}, Flow::kComputes,
                   mask_if(comparison_.inverted));
  }

  Operand compared(u32 half = 0) const {
    Operand predicate = decoding_.temporary(Type::kPred);
    compare_into(predicate, half);
    return predicate;
  }

  Operand combined(const Operand& predicate) const {
    constexpr std::string_view kCombinations[] = {"and.pred", "or.pred", "xor.pred"};
    if (!combination_) return predicate;
    return lower_to(decoding_, Type::kPred, kCombinations[*combination_],
                    {predicate, decoding_.operand(3)});
  }

 private:
  Comparison take_comparison() const {
    using Table = std::span<const Comparison>;
    for (const Comparison& comparison :
         ptx::is_float(type_) ? Table(kFloatComparisons) : Table(kIntegerComparisons)) {
      if (decoding_.take(comparison.name)) return comparison;
    }
    decoding_.refuse();
  }

  // Halves are compared as f32.
  Typed source(std::size_t index, u32 half) const {
    Operand operand = decoding_.operand(index);
    const bool is_f16 = type_ == Type::kF16 || type_ == Type::kF16x2;
    if (!is_f16 && type_ != Type::kBf16 && type_ != Type::kBf16x2) return {operand, type_};
    if (half == 1) operand = lower_to(decoding_, Type::kB32, "shr.b32", {operand, literal(16)});
    if (flushes_) operand = lower_to(decoding_, Type::kF16, "max.ftz.f16", {operand, operand});
    return {lower_to(decoding_, Type::kF32, is_f16 ? "cvt.f32.f16" : "cvt.f32.bf16", {operand}),
            Type::kF32};
  }

  Handler handler(Type type) const {
    if (type != Type::kF32 && type != Type::kF64) {
      return comparison_.relation == Relation::kEqual
                 ? integer_comparer<Relation::kEqual>(decoding_, type)
                 : integer_comparer<Relation::kLess>(decoding_, type);
    }
    constexpr Handler (*kComparers[])(Type, bool) = {
        float_comparer<Relation::kEqual>, float_comparer<Relation::kLess>,
        float_comparer<Relation::kLessOrEqual>, float_comparer<Relation::kLessOrGreater>,
        float_comparer<Relation::kUnordered>};
    return kComparers[static_cast<std::size_t>(comparison_.relation)](type, flushes_);
  }

  Decoder& decoding_;
  Type type_;
  Comparison comparison_;
  bool flushes_;
  std::optional<std::size_t> combination_;
};

void decode_setp(Decoder& decoder) {
  const Comparer comparer(decoder, decoder.take_type());
  const Operand& destination = decoder.operand(0);
  const bool is_pair = destination.kind == Operand::Kind::kPair;
  if (!is_pair && !comparer.combines()) return comparer.compare_into(destination);
  const Operand holds = comparer.compared();
  const Operand first = comparer.combined(holds);
  if (!is_pair) return lower(decoder, "mov.pred", {destination, first});
  const Operand second =
      comparer.combined(comparer.is_packed() ? comparer.compared(1) : negation_of(holds));
  lower(decoder, "mov.pred", {destination.elements[0], first});
  lower(decoder, "mov.pred", {destination.elements[1], second});
}

s64 true_as(Type type) {
  if (type == Type::kF32) return 0x3f800000;
  if (type == Type::kF16 || type == Type::kF16x2) return 0x3c00;
  return type == Type::kBf16 || type == Type::kBf16x2 ? 0x3f80 : -1;
}

void decode_set(Decoder& decoder) {
  const Type type = decoder.take_type();
  const Comparer comparer(decoder, decoder.take_type());
  const Operand truth = literal(true_as(type));
  if (!comparer.is_packed()) {
    return lower(decoder, ptx::size_of(type) == 2 ? "selp.b16" : "selp.b32",
                 {decoder.operand(0), truth, literal(0), comparer.combined(comparer.compared())});
  }
  const auto half = [&](u32 index) {
    return lower_to(decoder, Type::kB16, "selp.b16",
                    {truth, literal(0), comparer.combined(comparer.compared(index))});
  };
  lower(decoder, "mov.b32", {decoder.operand(0), vector_of({half(0), half(1)})});
}

// The classes of float that a testp accepts.
enum class Classes : u8 {};
constexpr u8 kNormalOrZero = 1, kSubnormal = 2, kInfinite = 4, kNan = 8;

template <class T>
bool is_among(T a, Classes classes) {
  using Limits = std::numeric_limits<T>;
  const u32 own = is_nan(a)                                ? kNan
                  : std::fabs(a) > Limits::max()           ? kInfinite
                  : std::fabs(a) < Limits::min() && a != 0 ? kSubnormal
                                                           : kNormalOrZero;
  return (own & static_cast<u32>(classes)) != 0;
}

void decode_testp(Decoder& decoder) {
  constexpr u8 kFinite = kNormalOrZero | kSubnormal;
  constexpr u8 kAccepted[] = {kFinite, kInfinite,     kFinite | kInfinite,
                              kNan,    kNormalOrZero, kSubnormal};
  const auto test =
      decoder.take_one_of({"finite", "infinite", "number", "notanumber", "normal", "subnormal"});
  if (!test) decoder.refuse();
  const Type type = take_type_among(decoder, {Type::kF32, Type::kF64});
  emit(decoder, type == Type::kF32 ? lanewise<is_among<float>> : lanewise<is_among<double>>,
       {Type::kPred, type}, Flow::kComputes, kAccepted[*test]);
}

constexpr std::string_view kCompared =
    "16 to 64-bit integers, all floats, f16x2, bf16x2; .and, .or, .xor, .ftz";

constexpr InstructionForm kForms[] = {
    {Opcode::kSetp, decode_setp, kCompared},
    {Opcode::kSet, decode_set, kCompared},
    {Opcode::kTestp, decode_testp, "f32, f64"},
};

}  // namespace

Forms compare_forms() { return kForms; }

Formulas compare_formulas() {
  using enum Relation;
  using formula::binary;
  using native::equal;
  using native::less;
  const auto of_words = [](Lanes (*holds)(Lanes, Lanes)) {
    return [holds](Lanes a, Lanes b, u32 inversion) { return holds(a, b) ^ inversion; };
  };
  const auto of_halves = [](Lanes (*holds)(Lanes, Lanes)) {
    return [holds](Lanes a, Lanes b, u32 inversion) { return holds(a << 16, b << 16) ^ inversion; };
  };
  const auto less_64 = [](Lanes (*by_high)(Lanes, Lanes)) {
    return [by_high](WideLanes a, WideLanes b, u32 inversion) {
      return ((equal(a.high, b.high) & less<u32>(a.low, b.low)) | by_high(a.high, b.high)) ^
             inversion;
    };
  };
  const auto equal_64 = [](WideLanes a, WideLanes b, u32 inversion) {
    return (equal(a.high, b.high) & equal(a.low, b.low)) ^ inversion;
  };
  return {
      {lanewise<compare<u32, kEqual>>, of_words(equal)},
      {lanewise<compare<s32, kEqual>>, of_words(equal)},
      {lanewise<compare<u32, kLess>>, of_words(less<u32>)},
      {lanewise<compare<s32, kLess>>, of_words(less<s32>)},
      {lanewise<compare<u16, kEqual>>, of_halves(equal)},
      {lanewise<compare<s16, kEqual>>, of_halves(equal)},
      {lanewise<compare<u16, kLess>>, of_halves(less<u32>)},
      {lanewise<compare<s16, kLess>>, of_halves(less<s32>)},
      {lanewise<compare<float, kEqual>>, of_words(binary<Primitive::kFloatEqual>)},
      {lanewise<compare<float, kLess>>, of_words(binary<Primitive::kFloatLess>)},
      {lanewise<compare<float, kLessOrEqual>>, of_words(binary<Primitive::kFloatLessOrEqual>)},
      {lanewise<compare_64<u32, kEqual>>, equal_64},
      {lanewise<compare_64<s32, kEqual>>, equal_64},
      {lanewise<compare_64<u32, kLess>>, less_64(less<u32>)},
      {lanewise<compare_64<s32, kLess>>, less_64(less<s32>)},
  };
}

}  // namespace gridlock::machine::arithmetic
