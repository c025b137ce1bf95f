#include "isa/opcode.h"

#include <algorithm>

namespace gridlock::isa {
namespace {

// clang-format off
constexpr std::string_view kNames[] = {
  "abs", "activemask", "add", "addc", "alloca", "and", "applypriority", "atom", "bar", "barrier",
  "bfe", "bfi", "bfind", "bmsk", "bra", "brev", "brkpt", "brx", "call", "clusterlaunchcontrol",
  "clz", "cnot", "copysign", "cos", "cp", "createpolicy", "cvt", "cvta", "discard", "div", "dp2a",
  "dp4a", "elect", "ex2", "exit", "fence", "fma", "fns", "getctarank", "griddepcontrol",
  "gridlock", "isspacep", "istypep", "ld", "ldmatrix", "ldu", "lg2", "lop3", "mad", "mad24",
  "madc", "mapa", "match", "max", "mbarrier", "membar", "min", "mma", "mov", "movmatrix", "mul",
  "mul24", "multimem", "nanosleep", "neg", "not", "or", "pmevent", "popc", "prefetch",
  "prefetchu", "prmt", "rcp", "red", "redux", "rem", "ret", "rsqrt", "sad", "selp", "set",
  "setmaxnreg", "setp", "shf", "shfl", "shl", "shr", "sin", "slct", "sqrt", "st", "stackrestore",
  "stacksave", "stmatrix", "sub", "subc", "suld", "suq", "sured", "sust", "szext", "tanh",
  "tcgen05", "tensormap", "testp", "tex", "tld4", "trap", "txq", "vabsdiff", "vabsdiff2",
  "vabsdiff4", "vadd", "vadd2", "vadd4", "vavrg2", "vavrg4", "vmad", "vmax", "vmax2", "vmax4",
  "vmin", "vmin2", "vmin4", "vote", "vset", "vset2", "vset4", "vshl", "vshr", "vsub", "vsub2",
  "vsub4", "wgmma", "wmma", "xor",
};
// clang-format on
static_assert(std::size(kNames) == kOpcodes && std::ranges::is_sorted(kNames));

}  // namespace

std::optional<Opcode> opcode_named(std::string_view name) {
  const auto* const found = std::ranges::lower_bound(kNames, name);
  if (found == std::end(kNames) || *found != name) return std::nullopt;
  return static_cast<Opcode>(found - kNames);
}

std::string_view name_of(Opcode opcode) { return kNames[static_cast<std::size_t>(opcode)]; }

}  // namespace gridlock::isa
