// The opcodes of PTX, whether the machine runs them or not. kGridlock is for what gridlock's own
// OpenCL compiler emits.
#pragma once

#include <optional>
#include <string_view>

#include "base/integers.h"

namespace gridlock::isa {

// In the order of the alphabet.
// clang-format off
enum class Opcode : u8 {
  kAbs, kActivemask, kAdd, kAddc, kAlloca, kAnd, kApplypriority, kAtom, kBar, kBarrier, kBfe,
  kBfi, kBfind, kBmsk, kBra, kBrev, kBrkpt, kBrx, kCall, kClusterlaunchcontrol, kClz, kCnot,
  kCopysign, kCos, kCp, kCreatepolicy, kCvt, kCvta, kDiscard, kDiv, kDp2a, kDp4a, kElect, kEx2,
  kExit, kFence, kFma, kFns, kGetctarank, kGriddepcontrol, kGridlock, kIsspacep, kIstypep, kLd,
  kLdmatrix, kLdu, kLg2, kLop3, kMad, kMad24, kMadc, kMapa, kMatch, kMax, kMbarrier, kMembar,
  kMin, kMma, kMov, kMovmatrix, kMul, kMul24, kMultimem, kNanosleep, kNeg, kNot, kOr, kPmevent,
  kPopc, kPrefetch, kPrefetchu, kPrmt, kRcp, kRed, kRedux, kRem, kRet, kRsqrt, kSad, kSelp, kSet,
  kSetmaxnreg, kSetp, kShf, kShfl, kShl, kShr, kSin, kSlct, kSqrt, kSt, kStackrestore, kStacksave,
  kStmatrix, kSub, kSubc, kSuld, kSuq, kSured, kSust, kSzext, kTanh, kTcgen05, kTensormap, kTestp,
  kTex, kTld4, kTrap, kTxq, kVabsdiff, kVabsdiff2, kVabsdiff4, kVadd, kVadd2, kVadd4, kVavrg2,
  kVavrg4, kVmad, kVmax, kVmax2, kVmax4, kVmin, kVmin2, kVmin4, kVote, kVset, kVset2, kVset4,
  kVshl, kVshr, kVsub, kVsub2, kVsub4, kWgmma, kWmma, kXor,
};
// clang-format on
inline constexpr std::size_t kOpcodes = static_cast<std::size_t>(Opcode::kXor) + 1;

std::optional<Opcode> opcode_named(std::string_view name);
std::string_view name_of(Opcode opcode);

}  // namespace gridlock::isa
