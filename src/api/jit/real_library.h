// What the wrappers share. A toolkit need not have the two libraries' headers, so their handles are
// plain pointers here, and their results plain numbers.
#pragma once

#include <dlfcn.h>

#include <cstring>
#include <string>

#include "api/common/process.h"
#include "ptx/bundle.h"

namespace gridlock::jit {

using Handle = void*;
constexpr int kSuccess = 0;

// A wrapper's first argument: the library that the program meant to call.
struct RealLibrary {
  const char* path;

  template <class... Arguments>
  int call(const char* name, Arguments... arguments) const {
    void* const library = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
    void* const function = library != nullptr ? dlsym(library, name) : nullptr;
    if (function == nullptr) api::stop(Unsupported(std::string(path) + " has no " + name));
    dlclose(library);
    return reinterpret_cast<int (*)(Arguments...)>(function)(arguments...);
  }

  // For a pair of calls, NAMESize and NAME.
  int read_text(const std::string& name, Handle handle, std::string& text) const {
    std::size_t size = 0;
    if (const int error = call((name + "Size").c_str(), handle, &size)) return error;
    text.assign(size, '\0');
    const int result = size == 0 ? kSuccess : call(name.c_str(), handle, text.data());
    text.resize(std::strlen(text.c_str()));
    return result;
  }
};

// Every string that NVRTC has compiled, the latest for each name. It needs api::Locked.
ptx::SourceTexts& compiled_strings();

}  // namespace gridlock::jit
