#include "isa/decode/lowering.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/unsupported.h"
#include "isa/addresses.h"

namespace gridlock::isa {
namespace {

using ptx::Type;

constexpr u64 kMaxLocalBytes = 512 * 1024;

struct Refusal {
  std::string reason;
};

std::string spelling(const ptx::Instruction& instruction) {
  std::string text = instruction.opcode;
  for (const std::string& modifier : instruction.modifiers) text += "." + modifier;
  return text;
}

}  // namespace

const ptx::Operand& Decoder::operand(std::size_t index) const {
  if (index >= operand_count()) refuse();
  return instruction().operands[index];
}

std::optional<std::size_t> Decoder::take_one_of(std::initializer_list<std::string_view> modifiers) {
  for (const std::string_view left : modifiers_left()) {
    const auto* const found = std::ranges::find(modifiers, left);
    if (found != modifiers.end() && take(left)) return found - modifiers.begin();
  }
  return std::nullopt;
}

void Decoder::refuse() const { throw Refusal{}; }

void Decoder::refuse_because(const std::string& reason) const { throw Refusal{reason}; }

Lowering::Lowering(ProgramBuilder& builder, const Symbol& function, Routine& routine)
    : builder_(builder),
      function_(function),
      body_(function.part->body(*function.function)),
      routine_(routine) {
  for (const Type type : body_.registers) Lowering::temporary(type);
  local_base_ = Lowering::temporary(Type::kU64);
  place_variables();
}

u32 Lowering::reserve_local(u64 size, u32 alignment) {
  const u64 offset = round_up(routine_.local_bytes, std::max(alignment, 4U));
  if (offset + size > kMaxLocalBytes) {
    throw Unsupported(fmt::format("{} needs more than the limit of {} bytes of local memory",
                                  function_.function->name, kMaxLocalBytes));
  }
  routine_.local_bytes = round_up(offset + size, 4);
  return offset;
}

void Lowering::place_variables() {
  const std::size_t results = function_.function->results.size();
  const std::size_t formals = results + function_.function->parameters.size();
  for (const ptx::Variable& declared : body_.variables) {
    const std::size_t index = variables_.size();
    Variable& variable = variables_.emplace_back(
        Variable{declared.space, 0, static_cast<u32>(declared.size), &declared});
    if (in_kernel() && index < formals) {
      variable.space = ptx::Space::kParam;
      variable.offset = builder_.kernel().parameters[index - results].offset;
    } else if (declared.space == ptx::Space::kParam || declared.space == ptx::Space::kLocal) {
      variable.space = ptx::Space::kLocal;
      variable.offset = reserve_local(declared.size, declared.alignment);
      if (declared.space == ptx::Space::kLocal) {
        routine_.variables.push_back({variable.offset, variable.size});
        routine_.variable_bytes += variable.size;
      }
      if (index >= formals) continue;
      (index < results ? routine_.results : routine_.parameters)
          .push_back({variable.offset, variable.size});
    }
  }
}

Code& Lowering::lower_body() {
  const ptx::Instruction prologue;
  current_.instruction = &prologue;
  if (in_kernel()) {
    copy({local_base_, Type::kU64}, {integer_operand(kFirstPrivateAddress), Type::kU64});
  } else {
    emit(intrinsics().read_local_base, {{local_base_, Type::kU64}}, {});
  }
  std::vector<u32>& first_step = code_.statement_starts;
  for (const ptx::Instruction& instruction : body_.instructions) {
    statement_ = &instruction;
    first_step.push_back(code_.steps.size());
    lower_or_refuse(instruction);
  }
  first_step.push_back(code_.steps.size());
  code_.steps.push_back(
      {.op = {.opcode = Opcode::kRet, .control = in_kernel() ? Control::kExit : Control::kReturn}});
  for (Step& step : code_.steps) {
    if (step.jumps()) step.target = first_step[step.target];
  }
  return code_;
}

std::vector<Step> Lowering::lower_apart(const ptx::Instruction& instruction,
                                        const ptx::Instruction& beside) {
  std::vector<Step> body = std::exchange(code_.steps, {});
  statement_ = &beside;
  lower_or_refuse(instruction);
  return std::exchange(code_.steps, std::move(body));
}

void Lowering::lower_or_refuse(const ptx::Instruction& instruction) {
  const std::size_t steps = code_.steps.size(), sites = builder_.program().sites.size();
  current_ = {};
  try {
    lower(instruction);
  } catch (const Refusal& refusal) {
    code_.steps.resize(steps);
    builder_.program().sites.resize(sites);
    std::vector<std::string>& refusals = builder_.program().refusals;
    refusals.push_back(!refusal.reason.empty() ? refusal.reason
                                               : fmt::format("the instruction {} is not supported",
                                                             spelling(instruction)));
    current_ = {.instruction = &instruction};
    const std::optional<ptx::Operand>& guard = instruction.guard;
    if (guard && guard->kind == ptx::Operand::Kind::kRegister) current_.guard = guard;
    emit_at_site(Control::kNone, intrinsics().refuse, {}, {}, refusals.size() - 1);
  }
}

void Lowering::lower(const ptx::Instruction& part) {
  Current outer = std::exchange(current_, {.instruction = &part});
  current_.modifiers.assign(part.modifiers.begin(), part.modifiers.end());
  current_.guard = part.guard ? part.guard : outer.guard;
  const InstructionForm* const form = builder_.instruction_set().find(part);
  if (form == nullptr) refuse();
  current_.opcode = form->opcode;
  form->decode(*this);
  if (!current_.modifiers.empty()) refuse();
  current_ = std::move(outer);
}

bool Lowering::take(std::string_view modifier) {
  const auto found = std::ranges::find(current_.modifiers, modifier);
  if (found == current_.modifiers.end()) return false;
  current_.modifiers.erase(found);
  return true;
}

Type Lowering::take_type() {
  for (const std::string_view modifier : current_.modifiers) {
    const std::optional<Type> type = ptx::type_named(modifier);
    if (type && take(modifier)) return *type;
  }
  refuse();
}

ptx::Operand Lowering::temporary(Type type) {
  register_types_.push_back(type);
  bound_.emplace_back();
  code_.register_planes.push_back(planes_for(type));
  return {.kind = ptx::Operand::Kind::kRegister, .index = static_cast<u32>(bound_.size() - 1)};
}

ptx::Operand Lowering::carry_flag() {
  if (!carry_) carry_ = temporary(Type::kU32);
  return *carry_;
}

Type Lowering::register_type(const ptx::Operand& operand) const {
  if (operand.kind != ptx::Operand::Kind::kRegister) refuse();
  return register_types_[operand.index];
}

Step& Lowering::add_step(Control control, Handler run, const std::vector<Typed>& destinations,
                         const std::vector<Typed>& sources, u64 immediate) {
  Step step{
      .op = {.run = run, .immediate = immediate, .opcode = current_.opcode, .control = control}};
  step.statement = statement_;
  step.op.destinations = destinations.size();
  step.op.sources = sources.size();
  std::vector<std::pair<Typed, Typed>> to_widen;
  for (const auto& [operand, type] : destinations) {
    const bool sink = operand.kind == ptx::Operand::Kind::kSink;
    const u32 planes = planes_for(type), room = sink ? planes : planes_for(register_type(operand));
    if (room != planes && (room != 2 || planes != 1)) refuse();
    const ptx::Operand written = sink || room != planes ? temporary(type) : operand;
    if (room != planes) to_widen.push_back({{operand, Type::kB64}, {written, type}});
    step.operands.push_back(slot_at(Bank::kFrame, written.index));
    step.types.push_back(type);
  }
  for (const Typed& source : sources) {
    step.operands.push_back(source_slot(source));
    step.types.push_back(source.type);
  }
  if (current_.guard) {
    ptx::Operand predicate = *current_.guard;
    step.op.guarded = true;
    step.op.guard_negated = std::exchange(predicate.negated, false);
    step.op.guard = source_slot({predicate, Type::kPred});
    if (control == Control::kNone) step.op.control = Control::kGuarded;
  }
  const std::size_t index = code_.steps.size();
  code_.steps.push_back(std::move(step));
  for (const auto& [wide, narrow] : to_widen) {
    emit(ptx::is_signed(narrow.type) ? intrinsics().extend_sign : intrinsics().extend_zero, {wide},
         {narrow}, Flow::kMoves);
  }
  latest_ = index;
  return code_.steps[index];
}

void Lowering::emit(Handler run, const std::vector<Typed>& destinations,
                    const std::vector<Typed>& sources, Flow flow, u64 immediate) {
  Step& step = add_step(Control::kNone, run, destinations, sources, immediate);
  const bool packed = !destinations.empty() &&
                      std::ranges::any_of(instruction().modifiers, [](const std::string& name) {
                        return name.ends_with("16x2");
                      });
  step.op.flow = flow == Flow::kComputes && packed ? Flow::kComputesHalves : flow;
  step.is_copy = opcode() == Opcode::kMov && destinations.size() == 1 && sources.size() == 1 &&
                 planes_for(step.types[0]) == planes_for(step.types[1]);
}

void Lowering::copy(const Typed& destination, const Typed& source) {
  emit(intrinsics().copy, {destination}, {source}, Flow::kMoves, planes_for(destination.type));
  code_.steps[latest_].is_copy = true;
}

void Lowering::emit_for_whole_warp(Handler run, const std::vector<Typed>& destinations,
                                   const std::vector<Typed>& sources, Flow flow, u64 immediate) {
  emit_at_site(Control::kWholeWarp, run, destinations, sources, immediate).kind =
      Site::Kind::kCollective;
  set_flow(flow);
}

u32 Lowering::add_site(const Site& site) {
  std::vector<Site>& sites = builder_.program().sites;
  Site& added = sites.emplace_back(site);
  added.module = function_.part;
  added.sources = &builder_.linked().sources;
  added.body = &body_;
  added.instruction = statement_;
  return sites.size() - 1;
}

Site& Lowering::emit_at_site(Control control, Handler run, const std::vector<Typed>& destinations,
                             const std::vector<Typed>& sources, u64 immediate) {
  Step& step = add_step(control, run, destinations, sources, immediate);
  step.op.flow = Flow::kOwn;
  step.op.site = add_site({});
  step.has_site = true;
  return builder_.program().sites.back();
}

void Lowering::branch_to(const ptx::Operand& label) {
  if (label.kind != ptx::Operand::Kind::kLabel) refuse();
  emit_at_site(Control::kBranch, nullptr, {}, {}).kind = Site::Kind::kBranch;
  code_.steps[latest_].target = label.index;
}

}  // namespace gridlock::isa
