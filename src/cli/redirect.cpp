// Loaded through LD_AUDIT (see rtld-audit(7)). Wherever a process looks for a library that has a
// stand-in beside this file, it gets the stand-in: an RPATH or an absolute dlopen can't get round
// that, and processes that never ask for CUDA load nothing.
#include <dlfcn.h>
#include <link.h>
#include <unistd.h>

#include <climits>
#include <cstdio>
#include <cstring>

extern "C" {

unsigned la_version(unsigned) { return 1; }

// The loader holds its lock here, so one buffer is enough.
char* la_objsearch(const char* name, uintptr_t*, unsigned flag) {
  static char stand_in[PATH_MAX];
  char* const unchanged = const_cast<char*>(name);
  const char* slash = std::strrchr(name, '/');
  const char* file = slash != nullptr ? slash + 1 : name;
  // gridlock's own libraries are left to the loader, which picks the build for this CPU.
  if (flag != LA_SER_ORIG || std::strstr(file, "libgridlock") == file) return unchanged;

  Dl_info self;
  if (dladdr(stand_in, &self) == 0) return unchanged;
  const auto folder_length = static_cast<int>(std::strrchr(self.dli_fname, '/') - self.dli_fname);
  std::snprintf(stand_in, sizeof stand_in, "%.*s/%s", folder_length, self.dli_fname, file);
  return std::strstr(file, ".so") != nullptr && access(stand_in, R_OK) == 0 ? stand_in : unchanged;
}

}  // extern "C"
