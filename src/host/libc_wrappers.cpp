// A system call fails on a protected page, where an instruction would fault and be let through.
// So the C library's calls that programs use to fill and drain buffers are wrapped.
#undef _FORTIFY_SOURCE
#include <dlfcn.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>

#include "host/guard_listener.h"

namespace {

// Keeps the guards off a buffer for as long as it lives.
class Unguarded {
 public:
  Unguarded(const void* buffer, std::size_t bytes, bool is_written) {
    gridlock::host::GuardListener* const listener = gridlock::host::guard_listener();
    const auto address = reinterpret_cast<gridlock::memory::Address>(buffer);
    if (listener != nullptr && listener->before_system_call(address, bytes, is_written)) {
      listener_ = listener;
    }
  }
  Unguarded(const Unguarded&) = delete;
  Unguarded& operator=(const Unguarded&) = delete;
  ~Unguarded() {
    const int error = errno;
    if (listener_ != nullptr) listener_->after_system_call();
    errno = error;
  }

 private:
  gridlock::host::GuardListener* listener_ = nullptr;
};

// The C library's own definition.
template <auto kWrapper>
auto original(const char* name) {
  static const auto function = reinterpret_cast<decltype(kWrapper)>(dlsym(RTLD_NEXT, name));
  return function;
}

}  // namespace

extern "C" {

ssize_t read(int file, void* buffer, std::size_t bytes) {
  const Unguarded unguarded(buffer, bytes, true);
  return original<read>(__func__)(file, buffer, bytes);
}

ssize_t pread(int file, void* buffer, std::size_t bytes, off_t offset) {
  const Unguarded unguarded(buffer, bytes, true);
  return original<pread>(__func__)(file, buffer, bytes, offset);
}

std::size_t fread(void* buffer, std::size_t size, std::size_t count, std::FILE* file) {
  const Unguarded unguarded(buffer, size * count, true);
  return original<fread>(__func__)(buffer, size, count, file);
}

ssize_t write(int file, const void* buffer, std::size_t bytes) {
  const Unguarded unguarded(buffer, bytes, false);
  return original<write>(__func__)(file, buffer, bytes);
}

ssize_t pwrite(int file, const void* buffer, std::size_t bytes, off_t offset) {
  const Unguarded unguarded(buffer, bytes, false);
  return original<pwrite>(__func__)(file, buffer, bytes, offset);
}

std::size_t fwrite(const void* buffer, std::size_t size, std::size_t count, std::FILE* file) {
  const Unguarded unguarded(buffer, size * count, false);
  return original<fwrite>(__func__)(buffer, size, count, file);
}

}  // extern "C"
