#include "isa/native/assembler.h"

#ifdef __x86_64__

#include <xbyak/xbyak.h>

#include <algorithm>
#include <cstddef>
#include <unordered_map>

#include "isa/native/loading_row.h"
#include "isa/native/register_file.h"

namespace gridlock::isa::native {
namespace {

using Xbyak::Xmm;

// For AVX2: the shift that brings a lane's bit of a mask to the sign.
constexpr Plane kShiftsToSign = [] {
  Plane shifts{};
  for (u32 lane = 0; lane < kWarpSize; ++lane) shifts.lane[lane] = kWarpSize - 1 - lane;
  return shifts;
}();

// A handler loops over the vectors of a plane, with their offset in rax. It has one loop for a
// whole warp, and one that masks its stores by edx. A loading row has only the first, with its
// cursors in rdx.
class Assembler final : public Xbyak::CodeGenerator {
 public:
  Assembler(VectorLevel level, std::size_t most_constants)
      : CodeGenerator(Xbyak::DEFAULT_MAX_CODE_SIZE, Xbyak::AutoGrow),
        is_wide_(level == VectorLevel::kAvx512) {
    constants_.reserve(most_constants);  // the code points into them
  }

  // Gives its offset.
  std::size_t add_handler(const Graph& graph) {
    const std::size_t start = getSize();
    const std::vector<Move> moves = assign_registers(graph, (is_wide_ ? 32 : 16) - kReserved);
    u32 frame = 0, banks = 1;
    for (const Move& move : moves) {
      const Node& node = graph.nodes()[move.node];
      if (move.kind == Move::Kind::kSpill) frame = std::max(frame, (move.node + 1) * bytes());
      if (node.primitive == Primitive::kLoad)
        banks |= 1U << static_cast<u32>(bank_of(Slot{node.value}));
    }
    for (const u32 bank : lanes_of(banks))
      mov(base_of(bank), ptr[rdi + offsetof(Registers, banks) + bank * sizeof(void*)]);
    const bool loads =
        std::ranges::count(graph.nodes(), Primitive::kReadCursor, &Node::primitive) != 0;
    if (loads) mov(rdx, rsi);
    mov(rsi, reinterpret_cast<std::uintptr_t>(constants_.data()));
    if (frame != 0) sub(rsp, frame);
    xor_(eax, eax);
    if (loads) {
      add_loop(graph, moves, false, frame);
      return start;
    }
    Xbyak::Label masked;
    cmp(byte[rdi + offsetof(Registers, whole)], 0);
    je(masked, T_NEAR);
    add_loop(graph, moves, false, frame);
    L(masked);
    mov(edx, ptr[rdi + offsetof(Registers, active)]);
    if (!is_wide_) {
      not_(edx);
      mov(rcx, reinterpret_cast<std::uintptr_t>(&kShiftsToSign));
    }
    add_loop(graph, moves, true, frame);
    return start;
  }

  u32 bytes() const { return is_wide_ ? 64 : 32; }

 private:
  static constexpr u32 kReserved = 3;  // two for scratch, and the mask

  Xmm reserved(u32 index) const {
    return {is_wide_ ? Xbyak::Operand::ZMM : Xbyak::Operand::YMM, static_cast<int>(index)};
  }
  Xmm vector(u32 index) const { return reserved(kReserved + index); }
  static Xbyak::Ymm wide(const Xmm& vector) {
    return Xbyak::Ymm(vector.getIdx(), vector.getKind(), static_cast<int>(vector.getBit()));
  }
  static Xbyak::Reg64 base_of(u32 bank) {
    return Xbyak::Reg64(Xbyak::Operand::R8 + static_cast<int>(bank));
  }
  Xbyak::Address plane_at(u32 slot) const {
    return ptr[base_of(static_cast<u32>(bank_of(Slot{slot}))) + rax +
               plane_of(Slot{slot}) * sizeof(Plane)];
  }

  Xbyak::Address in_cursor(const Node& node, std::size_t member) const {
    return ptr[rdx + rax + node.cursor * sizeof(Cursor) + member];
  }

  void add_loop(const Graph& graph, const std::vector<Move>& moves, bool masks, u32 frame) {
    Xbyak::Label again;
    L(again);
    if (masks) load_mask();
    for (const Move& move : moves) {
      const Node& node = graph.nodes()[move.node];
      const Xbyak::Address spilled = ptr[rsp + std::size_t{move.node} * bytes()];
      if (move.kind == Move::Kind::kSpill) {
        vmovups(spilled, vector(move.to));
      } else if (move.kind == Move::Kind::kReload) {
        vmovups(vector(move.to), spilled);
      } else if (node.primitive == Primitive::kStore) {
        store(plane_at(node.value), vector(move.from[0]), masks);
      } else {
        compute(node, vector(move.to), vector(move.from[0]), vector(move.from[1]),
                vector(move.from[2]));
      }
    }
    add(eax, bytes());
    cmp(eax, sizeof(Plane));
    jb(again);
    if (frame != 0) add(rsp, frame);
    vzeroupper();
    ret();
  }

  // AVX-512 has the active lanes in k1, and AVX2 the others in a vector.
  void load_mask() {
    if (is_wide_) {
      kmovw(k1, edx);
      return shr(edx, 16);
    }
    vmovd(xmm2, edx);
    vpbroadcastd(ymm2, xmm2);
    vpsllvd(ymm2, ymm2, ptr[rcx + rax]);
  }

  void store(const Xbyak::Address& to, const Xmm& value, bool masks) {
    if (!masks) return vmovaps(to, value);
    // A store with a mask of its own would not be forwarded to the next load.
    if (is_wide_) {
      vmovaps(zmm0, to);
      vmovaps(zmm0 | k1, value);
    } else {
      vblendvps(ymm0, value, to, ymm2);
    }
    vmovaps(to, reserved(0));
  }

  void load_constant(const Xmm& to, u32 value) {
    const auto [known, is_new] = places_.try_emplace(value, constants_.size());
    if (is_new) constants_.push_back(value);
    vpbroadcastd(to, ptr[rsi + known->second * sizeof value]);
  }

  // AVX-512 compares into a mask register.
  template <class Compare>
  void compare(const Xmm& to, Compare into) {
    if (!is_wide_) return into(to);
    into(k2);
    vpmovm2d(to, k2);
  }

  void multiply_high(bool is_signed, const Xmm& to, const Xmm& a, const Xmm& b) {
    const Xmm even = reserved(0), odd = reserved(1);
    is_signed ? vpmuldq(even, a, b) : vpmuludq(even, a, b);
    vpsrlq(odd, a, 32);
    vpsrlq(to, b, 32);
    is_signed ? vpmuldq(odd, odd, to) : vpmuludq(odd, odd, to);
    vshufps(even, even, odd, 0b11'01'11'01);
    vpshufd(to, even, 0b11'01'10'00);
  }

  // `to` may be any of the operands.
  void compute(const Node& node, const Xmm& to, const Xmm& a, const Xmm& b, const Xmm& c) {
    using enum Primitive;
    constexpr u8 kByFirstOperand = 0xCA;
    const Xmm scratch = reserved(0);
    // clang-format off
    switch (node.primitive) {
      case kLoad: return vmovaps(to, plane_at(node.value));
      case kConstant: return load_constant(to, node.value);
      case kStore: return;
      case kCursorWords: return vmovaps(to, in_cursor(node, offsetof(Cursor, words)));
      case kReadCursor:
        mov(rcx, in_cursor(node, offsetof(Cursor, firsts)));
        return vpermd(wide(to), wide(a), ptr[rcx + static_cast<s32>(node.value)]);
      case kAdd: return vpaddd(to, a, b);
      case kSubtract: return vpsubd(to, a, b);
      case kMultiply: return vpmulld(to, a, b);
      case kMultiplyHigh: return multiply_high(false, to, a, b);
      case kMultiplyHighSigned: return multiply_high(true, to, a, b);
      case kAnd: return vandps(to, a, b);
      case kOr: return vorps(to, a, b);
      case kXor: return vxorps(to, a, b);
      case kShiftLeft: return vpsllvd(to, a, b);
      case kShiftRight: return vpsrlvd(to, a, b);
      case kShiftRightSigned: return vpsravd(to, a, b);
      case kMin: return vpminud(to, a, b);
      case kMax: return vpmaxud(to, a, b);
      case kMinSigned: return vpminsd(to, a, b);
      case kMaxSigned: return vpmaxsd(to, a, b);
      case kEqual: return compare(to, [&](const auto& mask) { vpcmpeqd(mask, a, b); });
      case kLessSigned: return compare(to, [&](const auto& mask) { vpcmpgtd(mask, b, a); });
      case kSelect:
        if (!is_wide_) return vblendvps(to, c, b, a);
        vmovaps(scratch, a);
        vpternlogd(scratch, b, c, kByFirstOperand);
        return vmovaps(to, scratch);
      case kFloatAdd: return vaddps(to, a, b);
      case kFloatSubtract: return vsubps(to, a, b);
      case kFloatMultiply: return vmulps(to, a, b);
      case kFloatDivide: return vdivps(to, a, b);
      case kFloatFma:
        if (to == c) return vfmadd231ps(to, a, b);
        if (to == b) return vfmadd213ps(to, a, c);
        if (to != a) vmovaps(to, a);
        return vfmadd213ps(to, b, c);
      case kFloatRoot: return vsqrtps(to, a);
      case kFloatOfSigned: return vcvtdq2ps(to, a);
      case kFloatEqual: return compare(to, [&](const auto& mask) { vcmpps(mask, a, b, 0); });
      case kFloatLess: return compare(to, [&](const auto& mask) { vcmpps(mask, a, b, 1); });
      case kFloatLessOrEqual: return compare(to, [&](const auto& mask) { vcmpps(mask, a, b, 2); });
      case kFloatUnordered: return compare(to, [&](const auto& mask) { vcmpps(mask, a, b, 3); });
    }
    // clang-format on
  }

  bool is_wide_;
  std::vector<u32> constants_;
  std::unordered_map<u32, std::size_t> places_;  // by value
};

MachineCode assemble_all(const std::vector<Graph>& graphs, VectorLevel level) {
  std::size_t nodes = 0;
  for (const Graph& graph : graphs) nodes += graph.nodes().size();
  const auto assembler = std::make_shared<Assembler>(level, nodes);
  std::vector<std::size_t> offsets;
  offsets.reserve(graphs.size());
  for (const Graph& graph : graphs) offsets.push_back(assembler->add_handler(graph));
  assembler->readyRE();
  MachineCode code{.handlers = {}, .vector_lanes = assembler->bytes() / 4, .memory = assembler};
  for (const std::size_t offset : offsets)
    code.handlers.push_back(const_cast<u8*>(assembler->getCode()) + offset);
  return code;
}

}  // namespace

MachineCode assemble(const std::vector<Graph>& graphs, VectorLevel level) {
  if (level < VectorLevel::kAvx2) return {};
  try {
    return assemble_all(graphs, level);
  } catch (const Xbyak::Error& error) {
    if (error != Xbyak::ERR_CANT_PROTECT && error != Xbyak::ERR_CANT_ALLOC) throw;
    return {};
  }
}

}  // namespace gridlock::isa::native

#else

namespace gridlock::isa::native {

MachineCode assemble(const std::vector<Graph>&, VectorLevel) { return {}; }

}  // namespace gridlock::isa::native

#endif
