// nvJitLink makes PTX only out of LTO-IR, so it gets only that. Inputs that are PTX already are
// kept beside it, and gridlock links them by name when the module is loaded.
#include <algorithm>
#include <cstdint>
#include <map>
#include <string_view>
#include <vector>

#include "api/common/call.h"
#include "api/cuda/images.h"
#include "api/jit/real_library.h"
#include "base/files.h"

namespace gridlock::jit {
namespace {

constexpr int kInvalidInput = 3;
constexpr int kLtoInput = 3;
constexpr std::string_view kLtoMagic = "\xed\x43\x4e\x7f";

struct Link {
  bool optimizes = false;  // -lto
  bool has_lto_input = false;
  ptx::Bundle kept{};
  std::string image{};  // once it is complete
};

std::map<Handle, Link>& links() {
  static auto* const all = new std::map<Handle, Link>;
  return *all;
}

// False if it is for the real linker.
bool keep(Link& link, int type, std::string_view input) {
  if (type == kLtoInput || input.starts_with(kLtoMagic)) return false;
  try {
    cuda::add_to_link(link.kept, input);
  } catch (const Unsupported& reason) {
    // An object or a fat binary with no PTX may hold LTO-IR.
    if (!link.optimizes) api::stop(reason);
    return false;
  }
  return true;
}

int add(RealLibrary real, Handle handle, int type, std::string_view input, const char* name) {
  const api::Call call("nvJitLinkAddData");
  const auto link = links().find(handle);
  if (link == links().end()) return kInvalidInput;
  if (keep(link->second, type, input)) return kSuccess;
  link->second.has_lto_input = true;
  return real.call("nvJitLinkAddData", handle, type, input.data(), input.size(), name);
}

// Either pointer may be null.
int hand_over(Handle handle, std::size_t* size, void* bytes) {
  const api::Locked locked;
  const auto link = links().find(handle);
  if (link == links().end() || link->second.image.empty() || (size == nullptr && bytes == nullptr))
    return kInvalidInput;
  const std::string& image = link->second.image;
  if (size != nullptr) *size = image.size() + 1;
  if (bytes != nullptr) std::memcpy(bytes, image.c_str(), image.size() + 1);
  return kSuccess;
}

}  // namespace

extern "C" {

int gridlock_nvJitLinkCreate(RealLibrary real, Handle* handle, std::uint32_t count,
                             const char** given) {
  if (count > 0 && given == nullptr) return kInvalidInput;
  std::vector<const char*> options(given, given + count);
  const auto has = [&](std::string_view option) { return std::ranges::count(options, option) > 0; };
  const bool optimizes = has("-lto");
  for (const char* const needed : {"-ptx", "-lineinfo"}) {
    if (optimizes && !has(needed)) options.push_back(needed);
  }
  count = options.size();
  if (const int error = real.call("nvJitLinkCreate", handle, count, options.data())) return error;
  const api::Locked locked;
  links()[*handle] = {optimizes};
  return kSuccess;
}

int gridlock_nvJitLinkDestroy(RealLibrary real, Handle* handle) {
  if (handle != nullptr) {
    const api::Locked locked;
    links().erase(*handle);
  }
  return real.call("nvJitLinkDestroy", handle);
}

int gridlock_nvJitLinkAddData(RealLibrary real, Handle handle, int type, const char* data,
                              std::size_t size, const char* name) {
  return data != nullptr ? add(real, handle, type, {data, size}, name) : kInvalidInput;
}

int gridlock_nvJitLinkAddFile(RealLibrary real, Handle handle, int type, const char* path) {
  const std::optional<std::string> input = path != nullptr ? try_read_file(path) : std::nullopt;
  return input ? add(real, handle, type, *input, path) : kInvalidInput;
}

int gridlock_nvJitLinkComplete(RealLibrary real, Handle handle) {
  const api::Locked locked;
  const auto found = links().find(handle);
  if (found == links().end()) return kInvalidInput;
  Link& link = found->second;
  if (link.has_lto_input) {
    std::string text;
    if (const int error = real.call("nvJitLinkComplete", handle)) return error;
    if (const int error = real.read_text("nvJitLinkGetLinkedPtx", handle, text)) return error;
    link.kept.add(text, compiled_strings());
  }
  link.image = pack(link.kept);
  return kSuccess;
}

int gridlock_nvJitLinkGetLinkedCubinSize(RealLibrary, Handle handle, std::size_t* size) {
  return hand_over(handle, size, nullptr);
}

int gridlock_nvJitLinkGetLinkedCubin(RealLibrary, Handle handle, void* bytes) {
  return hand_over(handle, nullptr, bytes);
}

int gridlock_nvJitLinkGetLinkedPtxSize(RealLibrary, Handle handle, std::size_t* size) {
  return hand_over(handle, size, nullptr);
}

int gridlock_nvJitLinkGetLinkedPtx(RealLibrary, Handle handle, char* bytes) {
  return hand_over(handle, nullptr, bytes);
}

}  // extern "C"
}  // namespace gridlock::jit
