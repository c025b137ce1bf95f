// The loader's hooks. Wherever a process looks for a library that has a stand-in beside this file,
// it gets the stand-in: an RPATH or an absolute dlopen can't get round that, and processes that
// never ask for CUDA load nothing.
#include <dlfcn.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>

#include "cli/redirect/redirect.h"

namespace gridlock::redirect {
namespace {

link_map* program = nullptr;

const char* file_name(const char* path) {
  const char* const slash = std::strrchr(path, '/');
  return slash != nullptr ? slash + 1 : path;
}

bool is_named(const char* path, const char* prefix) {
  return std::strncmp(file_name(path), prefix, std::strlen(prefix)) == 0;
}

bool is_libc(const char* path) { return is_named(path, "libc.so."); }
bool is_compiler(const char* path) {
  return is_named(path, "libnvrtc") || is_named(path, "libnvJitLink");
}

// A cookie starts out as the object's own map.
const link_map& object_of(const uintptr_t* cookie) {
  return *reinterpret_cast<const link_map*>(*cookie);
}

}  // namespace

link_map* program_map() { return program; }

OwnFile::OwnFile(const char* name) : path{} {
  Dl_info self;
  if (dladdr(static_cast<void*>(&program), &self) == 0) return;
  const auto folder = static_cast<int>(file_name(self.dli_fname) - self.dli_fname);
  std::snprintf(path, sizeof path, "%.*s%s", folder, self.dli_fname, name);
}

void* own_function(const char* library, const char* name) {
  // Given a bare name, the loader would find NVIDIA's own.
  void* const handle = dlmopen(LM_ID_BASE, OwnFile(library).path, RTLD_LAZY);
  void* const function = handle != nullptr ? dlsym(handle, name) : nullptr;
  if (function != nullptr) return function;
  std::fprintf(stderr, "gridlock: %s; install gridlock again\n", dlerror());
  _exit(2);
}

extern "C" {

unsigned la_version(unsigned) { return 1; }

// The loader holds its lock here, so one buffer is enough.
char* la_objsearch(const char* name, uintptr_t*, unsigned flag) {
  static char stand_in[PATH_MAX];
  char* const unchanged = const_cast<char*>(name);
  const char* const file = file_name(name);
  if (flag != LA_SER_ORIG || is_named(file, "libgridlock") || std::strstr(file, ".so") == nullptr)
    return unchanged;
  std::memcpy(stand_in, OwnFile(file).path, sizeof stand_in);
  return access(stand_in, R_OK) == 0 ? stand_in : unchanged;
}

unsigned la_objopen(link_map* object, Lmid_t name_space, uintptr_t*) {
  if (name_space != LM_ID_BASE) return 0;
  if (program == nullptr) program = object;
  if (is_libc(object->l_name) || is_compiler(object->l_name)) return LA_FLG_BINDTO;
  if (!is_named(object->l_name, "libgridlock")) redirect_static_runtime(*object);
  return LA_FLG_BINDFROM;
}

void la_preinit(uintptr_t*) { find_libc(); }

uintptr_t la_symbind64(Elf64_Sym* symbol, unsigned, uintptr_t* user, uintptr_t* definer, unsigned*,
                       const char* name) {
  const link_map& library = object_of(definer);
  if (is_libc(library.l_name)) return bind_to_overlay(name, bind_to_libc(name, symbol->st_value));
  // gridlock's own wrappers get the real calls.
  if (!is_compiler(library.l_name) || is_named(object_of(user).l_name, "libgridlock"))
    return symbol->st_value;
  return bind_to_compiler(library, name, symbol->st_value);
}

}  // extern "C"
}  // namespace gridlock::redirect
