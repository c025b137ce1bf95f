// NVRTC compiles as it was asked to, with lines. What it hands over is the PTX, with its sources.
#include <algorithm>
#include <map>
#include <string_view>
#include <vector>

#include "api/common/call.h"
#include "api/jit/real_library.h"

namespace gridlock::jit {
namespace {

// Never destroyed: programs free theirs in static destructors.
std::map<Handle, ptx::SourceTexts>& programs() {
  static auto* const all = new std::map<Handle, ptx::SourceTexts>;
  return *all;
}

bool gives_lines(std::string_view option) {
  return option == "-lineinfo" || option == "--generate-line-info" || option == "-G" ||
         option == "--device-debug";
}

// Either pointer may be null. A program that has no `product`, PTX or CUBIN, still has none.
int hand_over(RealLibrary real, const std::string& product, Handle program, std::size_t* size,
              char* bytes) {
  const std::string getter = "nvrtcGet" + product, sizer = getter + "Size";
  std::size_t real_size = 0;
  std::string text;
  if (real.call(sizer.c_str(), program, &real_size) != kSuccess || real_size <= 1 ||
      real.read_text("nvrtcGetPTX", program, text) != kSuccess ||
      (size == nullptr && bytes == nullptr)) {
    return bytes != nullptr ? real.call(getter.c_str(), program, bytes)
                            : real.call(sizer.c_str(), program, size);
  }
  const api::Locked locked;
  ptx::Bundle bundle;
  bundle.add(text, programs()[program]);
  text = pack(bundle);
  if (size != nullptr) *size = text.size() + 1;
  if (bytes != nullptr) std::memcpy(bytes, text.c_str(), text.size() + 1);
  return kSuccess;
}

}  // namespace

ptx::SourceTexts& compiled_strings() {
  static auto* const all = new ptx::SourceTexts;
  return *all;
}

extern "C" {

int gridlock_nvrtcCreateProgram(RealLibrary real, Handle* program, const char* source,
                                const char* name, int count, const char* const* headers,
                                const char* const* header_names) {
  if (const int error =
          real.call("nvrtcCreateProgram", program, source, name, count, headers, header_names)) {
    return error;
  }
  const api::Locked locked;
  ptx::SourceTexts& strings = programs()[*program];
  strings = {{name != nullptr && *name != '\0' ? name : "default_program", source}};
  for (int i = 0; i < count; ++i) strings.emplace(header_names[i], headers[i]);
  return kSuccess;
}

int gridlock_nvrtcDestroyProgram(RealLibrary real, Handle* program) {
  if (program != nullptr) {
    const api::Locked locked;
    programs().erase(*program);
  }
  return real.call("nvrtcDestroyProgram", program);
}

int gridlock_nvrtcCompileProgram(RealLibrary real, Handle program, int count,
                                 const char* const* given) {
  if (count < 0 || (count > 0 && given == nullptr))
    return real.call("nvrtcCompileProgram", program, count, given);
  std::vector<const char*> options(given, given + count);
  if (std::ranges::none_of(options, gives_lines)) options.push_back("-lineinfo");
  const int result =
      real.call("nvrtcCompileProgram", program, static_cast<int>(options.size()), options.data());
  const api::Locked locked;
  for (const auto& [name, text] : programs()[program]) compiled_strings()[name] = text;
  return result;
}

int gridlock_nvrtcGetPTXSize(RealLibrary real, Handle program, std::size_t* size) {
  return hand_over(real, "PTX", program, size, nullptr);
}

int gridlock_nvrtcGetPTX(RealLibrary real, Handle program, char* bytes) {
  return hand_over(real, "PTX", program, nullptr, bytes);
}

int gridlock_nvrtcGetCUBINSize(RealLibrary real, Handle program, std::size_t* size) {
  return hand_over(real, "CUBIN", program, size, nullptr);
}

int gridlock_nvrtcGetCUBIN(RealLibrary real, Handle program, char* bytes) {
  return hand_over(real, "CUBIN", program, nullptr, bytes);
}

}  // extern "C"
}  // namespace gridlock::jit
