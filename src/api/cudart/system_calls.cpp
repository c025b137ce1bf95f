// A system call fails on a protected page, where an instruction would fault and be let through.
// So the C library's calls that programs use to fill and drain buffers are wrapped.
#undef _FORTIFY_SOURCE
#include <dlfcn.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>

#include "api/process.h"

namespace {

class Exposed {
 public:
  Exposed(const void* buffer, std::size_t bytes, bool is_written) {
    gridlock::device::Device* const device = gridlock::api::device_if_made();
    const auto address = reinterpret_cast<gridlock::memory::Address>(buffer);
    if (device != nullptr && device->expose(address, bytes, is_written)) device_ = device;
  }
  Exposed(const Exposed&) = delete;
  Exposed& operator=(const Exposed&) = delete;
  ~Exposed() {
    const int error = errno;
    if (device_ != nullptr) device_->conceal();
    errno = error;
  }

 private:
  gridlock::device::Device* device_ = nullptr;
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
  const Exposed exposed(buffer, bytes, true);
  return original<read>(__func__)(file, buffer, bytes);
}

ssize_t pread(int file, void* buffer, std::size_t bytes, off_t offset) {
  const Exposed exposed(buffer, bytes, true);
  return original<pread>(__func__)(file, buffer, bytes, offset);
}

std::size_t fread(void* buffer, std::size_t size, std::size_t count, std::FILE* file) {
  const Exposed exposed(buffer, size * count, true);
  return original<fread>(__func__)(buffer, size, count, file);
}

ssize_t write(int file, const void* buffer, std::size_t bytes) {
  const Exposed exposed(buffer, bytes, false);
  return original<write>(__func__)(file, buffer, bytes);
}

ssize_t pwrite(int file, const void* buffer, std::size_t bytes, off_t offset) {
  const Exposed exposed(buffer, bytes, false);
  return original<pwrite>(__func__)(file, buffer, bytes, offset);
}

std::size_t fwrite(const void* buffer, std::size_t size, std::size_t count, std::FILE* file) {
  const Exposed exposed(buffer, size * count, false);
  return original<fwrite>(__func__)(buffer, size, count, file);
}

}  // extern "C"
