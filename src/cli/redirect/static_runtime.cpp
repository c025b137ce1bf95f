// nvcc links the CUDA runtime statically, where no stand-in can take its place. So each of its
// public functions, found by the symbol table, gets a jump to gridlock's in place of its first
// bytes. A jump leaves the caller's return address, by which findings get their lines.
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>

#include "cli/redirect/redirect.h"
#include "cli/redirect/symbol_table.h"

namespace gridlock::redirect {

#ifdef __x86_64__
namespace {

class MappedFile {
 public:
  explicit MappedFile(const char* path) {
    const int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) return;
    struct stat status {};
    fstat(file, &status);
    bytes_ = mmap(nullptr, status.st_size, PROT_READ, MAP_PRIVATE, file, 0);
    if (bytes_ != MAP_FAILED) size_ = status.st_size;
    close(file);
  }
  MappedFile(const MappedFile&) = delete;
  ~MappedFile() {
    if (size_ != 0) munmap(bytes_, size_);
  }

  SymbolTable table(Elf64_Word type) const { return {static_cast<char*>(bytes_), size_, type}; }

 private:
  void* bytes_ = nullptr;
  std::size_t size_ = 0;
};

// The stand-in can't be loaded while the loader is at work, so a function finds it when first
// called.
struct Slot {
  void* target;
  const char* library;
  const char* name;
};

struct [[gnu::packed]] Jump {
  unsigned char load_r11[2] = {0x49, 0xbb};
  Slot* slot = nullptr;
  unsigned char jump_through_r11[3] = {0x41, 0xff, 0x23};
};
// The runtime's functions lie so far apart. Some are shorter than a jump, which takes their
// padding.
constexpr Elf64_Addr kAlignment = 16;
static_assert(sizeof(Jump) <= kAlignment);

[[gnu::used]] void* fill_slot(Slot* slot) asm("gridlock_fill_slot");
void* fill_slot(Slot* slot) { return slot->target = own_function(slot->library, slot->name); }

// No call of the runtime has an argument in a vector register.
[[gnu::naked]] void first_call() {
  asm("push %rdi; push %rsi; push %rdx; push %rcx; push %r8; push %r9; push %rax;"
      "mov %r11, %rdi; call gridlock_fill_slot; mov %rax, %r11;"
      "pop %rax; pop %r9; pop %r8; pop %rcx; pop %rdx; pop %rsi; pop %rdi; jmp *%r11");
}

void write_jump(Elf64_Addr address, const char* library, const char* name) {
  const std::size_t page_bytes = getpagesize();
  void* const page = reinterpret_cast<void*>(address / page_bytes * page_bytes);
  if (mprotect(page, page_bytes, PROT_READ | PROT_WRITE) != 0) return;
  // The code may run until the process ends.
  auto* const slot = static_cast<Slot*>(std::malloc(sizeof(Slot)));
  *slot = {reinterpret_cast<void*>(first_call), library, strdup(name)};
  const Jump jump{.slot = slot};
  std::memcpy(reinterpret_cast<void*>(address), &jump, sizeof jump);
  mprotect(page, page_bytes, PROT_READ | PROT_EXEC);
}

bool defines(const SymbolTable& table, const char* name) {
  bool found = false;
  table.for_each_function(
      [&](const char* own, Elf64_Addr) { found = found || std::strcmp(own, name) == 0; });
  return found;
}

}  // namespace

// A function that this leaves alone starts the real runtime, which cuGetExportTable then stops.
void redirect_static_runtime(const link_map& object) {
  const MappedFile file(*object.l_name != '\0' ? object.l_name : "/proc/self/exe");
  const SymbolTable symbols = file.table(SHT_SYMTAB);
  // The runtime's private symbols: hashed from CUDA 12.8 on, and numbered before.
  if (!symbols.mentions("libcudart_static_") && !symbols.mentions("__cudart1")) return;
  const char* const library =
      defines(symbols, "cudaGetDeviceProperties_v2") ? "libcudart.so.12" : "libcudart.so.13";
  const MappedFile stand_in(OwnFile(library).path);
  const SymbolTable exports = stand_in.table(SHT_DYNSYM);
  symbols.for_each_function([&](const char* name, Elf64_Addr address) {
    const bool is_public = std::strncmp(name + std::strspn(name, "_"), "cuda", 4) == 0;
    if (is_public && address % kAlignment == 0 && symbols.is_code(address, sizeof(Jump)) &&
        defines(exports, name)) {
      write_jump(object.l_addr + address, library, name);
    }
  });
}
#else
void redirect_static_runtime(const link_map&) {}
#endif

}  // namespace gridlock::redirect
