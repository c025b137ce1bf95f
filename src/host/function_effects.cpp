#include "host/machine_code.h"

#if defined(__x86_64__)

#include <dlfcn.h>
#include <link.h>

#include <map>
#include <mutex>
#include <set>
#include <string_view>
#include <utility>
#include <vector>

#include "host/x86_instruction.h"

namespace gridlock::host {
namespace {

constexpr std::size_t kMostInstructions = 1024;

bool only_prints_or_reads_time(std::string_view name) {
  constexpr std::string_view kNames[] = {
      "printf", "fprintf", "__printf_chk", "__fprintf_chk", "puts",   "fputs", "putchar",
      "fputc",  "putc",    "fwrite",       "fflush",        "strlen", "clock", "__stack_chk_fail"};
  // std::ostream's members and operators, and the clocks of std::chrono.
  constexpr std::string_view kPrefixes[] = {
      "_ZNSols",     "_ZNSo9_M_insert",        "_ZNSo3put", "_ZNSo5flush",
      "_ZStlsI",     "_ZSt16__ostream_insert", "_ZSt4endl", "_ZNKSt5ctypeIcE13_M_widen_init",
      "_ZNSt6chrono"};
  return std::ranges::find(kNames, name) != std::end(kNames) ||
         std::ranges::any_of(kPrefixes, [&](auto prefix) { return name.starts_with(prefix); });
}

// The symbol that a slot of a global offset table is for, whether it is bound yet or not.
std::string_view symbol_in_slot(std::uintptr_t slot) {
  Dl_info info{};
  link_map* object = nullptr;
  if (dladdr1(reinterpret_cast<void*>(slot), &info, reinterpret_cast<void**>(&object),
              RTLD_DL_LINKMAP) == 0) {
    return {};
  }
  std::map<ElfW(Sxword), std::uintptr_t> dynamic;
  for (const ElfW(Dyn)* entry = object->l_ld; entry->d_tag != DT_NULL; ++entry) {
    dynamic[entry->d_tag] = entry->d_un.d_val;
  }
  const auto table = [&](int tag) {
    return dynamic[tag] < object->l_addr ? dynamic[tag] + object->l_addr : dynamic[tag];
  };
  for (const auto& [start, size] : {std::pair{DT_JMPREL, DT_PLTRELSZ}, {DT_RELA, DT_RELASZ}}) {
    for (const ElfW(Rela) & relocation :
         std::span(reinterpret_cast<const ElfW(Rela)*>(table(start)),
                   dynamic[size] / sizeof(ElfW(Rela)))) {
      if (object->l_addr + relocation.r_offset != slot) continue;
      const auto* const symbols = reinterpret_cast<const ElfW(Sym)*>(table(DT_SYMTAB));
      return reinterpret_cast<const char*>(table(DT_STRTAB)) +
             symbols[ELF64_R_SYM(relocation.r_info)].st_name;
    }
  }
  return {};
}

bool sets_frame_pointer(const Instruction& instruction) {
  const auto operands = instruction.operands();
  return instruction.decoded.mnemonic == ZYDIS_MNEMONIC_MOV &&
         operands[0].type == ZYDIS_OPERAND_TYPE_REGISTER &&
         operands[0].reg.value == ZYDIS_REGISTER_RBP &&
         operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER &&
         operands[1].reg.value == ZYDIS_REGISTER_RSP;
}

bool writes_beyond_stack(const Instruction& instruction, bool has_frame) {
  return std::ranges::any_of(instruction.operands(), [&](const ZydisDecodedOperand& operand) {
    return operand.type == ZYDIS_OPERAND_TYPE_MEMORY && writes(operand) &&
           operand.mem.base != ZYDIS_REGISTER_RSP &&
           !(has_frame && operand.mem.base == ZYDIS_REGISTER_RBP);
  });
}

// Depth first, so that an instruction which is on the path already closes a loop.
class Walk {
 public:
  FunctionEffects effects_from(std::uintptr_t function) {
    visit(function, false);
    return effects_;
  }

 private:
  void give_up() { effects_ = {}; }

  void visit(std::uintptr_t address, bool has_frame) {
    std::vector<std::uintptr_t> own;
    while (address != 0 && !(effects_.may_signal && effects_.may_wait)) {
      effects_.may_wait |= path_.contains(address);
      if (!seen_.insert(address).second) break;
      path_.insert(own.emplace_back(address));
      address = step(address, has_frame);
    }
    for (const std::uintptr_t left : own) path_.erase(left);
  }

  // Visits where the instruction may jump to, and returns where it may fall through to, or 0.
  std::uintptr_t step(std::uintptr_t address, bool& has_frame) {
    const std::optional<Instruction> instruction = decode(address);
    if (!instruction || seen_.size() > kMostInstructions ||
        instruction->decoded.mnemonic == ZYDIS_MNEMONIC_SYSCALL) {
      give_up();
      return 0;
    }
    has_frame |= sets_frame_pointer(*instruction);
    effects_.may_signal |= writes_beyond_stack(*instruction, has_frame);
    const ZydisInstructionCategory category = instruction->decoded.meta.category;
    if (category == ZYDIS_CATEGORY_RET) return 0;
    const bool calls = category == ZYDIS_CATEGORY_CALL;
    if (!calls && category != ZYDIS_CATEGORY_UNCOND_BR && category != ZYDIS_CATEGORY_COND_BR) {
      return instruction->next();
    }
    const ZydisDecodedOperand& target = instruction->operands().front();
    if (target.type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
      visit(instruction->next() + target.imm.value.s, has_frame && !calls);
    } else if (target.type != ZYDIS_OPERAND_TYPE_MEMORY || target.mem.base != ZYDIS_REGISTER_RIP ||
               !only_prints_or_reads_time(
                   symbol_in_slot(instruction->next() + target.mem.disp.value))) {
      give_up();
    }
    return category == ZYDIS_CATEGORY_UNCOND_BR ? 0 : instruction->next();
  }

  FunctionEffects effects_{false, false};
  std::set<std::uintptr_t> seen_;
  std::set<std::uintptr_t> path_;
};

}  // namespace

FunctionEffects effects_of(const void* function) {
  static std::mutex mutex;
  static std::map<const void*, FunctionEffects> known;
  const std::lock_guard lock(mutex);
  const auto [entry, is_new] = known.try_emplace(function);
  if (is_new) entry->second = Walk().effects_from(reinterpret_cast<std::uintptr_t>(function));
  return entry->second;
}

}  // namespace gridlock::host

#else

gridlock::host::FunctionEffects gridlock::host::effects_of(const void*) { return {}; }

#endif
