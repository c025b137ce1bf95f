// NVRTC and nvJitLink are NVIDIA's own. Some of their calls are bound to the wrappers of api/jit,
// which hand over PTX where machine code was asked for.
#include <cstring>
#include <iterator>
#include <utility>

#include "cli/redirect/redirect.h"

namespace gridlock::redirect {
namespace {

using Word = std::uintptr_t;

constexpr const char* kPrefix = "gridlock_";
constexpr const char* kWrappers[] = {"gridlock_nvrtcCreateProgram",
                                     "gridlock_nvrtcDestroyProgram",
                                     "gridlock_nvrtcCompileProgram",
                                     "gridlock_nvrtcGetPTXSize",
                                     "gridlock_nvrtcGetPTX",
                                     "gridlock_nvrtcGetCUBINSize",
                                     "gridlock_nvrtcGetCUBIN",
                                     "gridlock_nvJitLinkCreate",
                                     "gridlock_nvJitLinkDestroy",
                                     "gridlock_nvJitLinkAddData",
                                     "gridlock_nvJitLinkAddFile",
                                     "gridlock_nvJitLinkComplete",
                                     "gridlock_nvJitLinkGetLinkedCubinSize",
                                     "gridlock_nvJitLinkGetLinkedCubin",
                                     "gridlock_nvJitLinkGetLinkedPtxSize",
                                     "gridlock_nvJitLinkGetLinkedPtx"};
constexpr std::size_t kCalls = std::size(kWrappers);

// A process may hold several versions of each.
constexpr std::size_t kMostLibraries = 8;
const char* libraries[kMostLibraries];

// A wrapper takes the real library's path, and then the call's own arguments, none of them floats.
template <std::size_t kIndex>
int forward(Word a, Word b, Word c, Word d, Word e, Word f) {
  using Wrapper = int (*)(const char*, Word, Word, Word, Word, Word, Word);
  void* const wrapper = own_function("libgridlock_jit.so", kWrappers[kIndex % kCalls]);
  return reinterpret_cast<Wrapper>(wrapper)(libraries[kIndex / kCalls], a, b, c, d, e, f);
}

template <std::size_t... kIndices>
Word forwarder(std::size_t index, std::index_sequence<kIndices...> /*all*/) {
  constexpr decltype(&forward<0>) kAll[] = {forward<kIndices>...};
  return reinterpret_cast<Word>(kAll[index]);
}

// nvJitLink's header gives each call a version: __nvJitLinkCreate_13_0.
bool is_form_of(const char* symbol, const char* call) {
  symbol += std::strspn(symbol, "_");
  const std::size_t length = std::strcspn(symbol, "_");
  return length == std::strlen(call) && std::strncmp(symbol, call, length) == 0;
}

}  // namespace

Word bind_to_compiler(const link_map& library, const char* name, Word definition) {
  for (std::size_t call = 0; call < kCalls; ++call) {
    if (!is_form_of(name, kWrappers[call] + std::strlen(kPrefix))) continue;
    for (std::size_t i = 0; i < kMostLibraries; ++i) {
      if (libraries[i] == nullptr) libraries[i] = strdup(library.l_name);
      if (std::strcmp(libraries[i], library.l_name) == 0)
        return forwarder(i * kCalls + call, std::make_index_sequence<kMostLibraries * kCalls>());
    }
  }
  return definition;
}

}  // namespace gridlock::redirect
