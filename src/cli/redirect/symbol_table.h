// A table of symbols in an ELF file. Any bytes are safe: a table that is damaged has no entries.
#pragma once

#include <elf.h>

#include <cstddef>
#include <cstring>

namespace gridlock::redirect {

class SymbolTable {
 public:
  // `type` is SHT_SYMTAB or SHT_DYNSYM.
  SymbolTable(const char* file, std::size_t size, Elf64_Word type) : file_(file), size_(size) {
    const auto header = read<Elf64_Ehdr>(0);
    if (std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_shoff > size) return;
    const auto section = [&](std::size_t index) {
      return read<Elf64_Shdr>(header.e_shoff + index * sizeof(Elf64_Shdr));
    };
    for (std::size_t i = 0; i < header.e_shnum; ++i) {
      const Elf64_Shdr symbols = section(i);
      if (symbols.sh_type != type) continue;
      const Elf64_Shdr names = section(symbols.sh_link);
      if (!holds(symbols.sh_offset, symbols.sh_size) || !holds(names.sh_offset, names.sh_size) ||
          names.sh_size == 0 || file[names.sh_offset + names.sh_size - 1] != '\0') {
        return;
      }
      symbols_ = symbols;
      names_ = names;
    }
  }

  // Whether some name holds the text.
  bool mentions(const char* text) const {
    return names_.sh_size != 0 &&
           memmem(file_ + names_.sh_offset, names_.sh_size, text, std::strlen(text)) != nullptr;
  }

  // Calls visit(name, address) for each function that the file defines.
  template <class Visit>
  void for_each_function(Visit visit) const {
    for (std::size_t i = 0; i < symbols_.sh_size / sizeof(Elf64_Sym); ++i) {
      const auto symbol = read<Elf64_Sym>(symbols_.sh_offset + i * sizeof(Elf64_Sym));
      if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_shndx != SHN_UNDEF &&
          symbol.st_name < names_.sh_size) {
        visit(file_ + names_.sh_offset + symbol.st_name, symbol.st_value);
      }
    }
  }

  // Whether the bytes from that address lie in a segment of code.
  bool is_code(Elf64_Addr address, std::size_t length) const {
    const auto header = read<Elf64_Ehdr>(0);
    for (std::size_t i = 0; header.e_phoff <= size_ && i < header.e_phnum; ++i) {
      const auto segment = read<Elf64_Phdr>(header.e_phoff + i * sizeof(Elf64_Phdr));
      if (segment.p_type == PT_LOAD && segment.p_flags == (PF_R | PF_X) &&
          segment.p_filesz >= length && address - segment.p_vaddr <= segment.p_filesz - length) {
        return true;
      }
    }
    return false;
  }

 private:
  bool holds(std::size_t offset, std::size_t length) const {
    return offset <= size_ && length <= size_ - offset;
  }

  // Zeros, if it is not all there.
  template <class T>
  T read(std::size_t offset) const {
    T value{};
    if (holds(offset, sizeof value)) std::memcpy(&value, file_ + offset, sizeof value);
    return value;
  }

  const char* file_;
  std::size_t size_;
  Elf64_Shdr symbols_{};
  Elf64_Shdr names_{};
};

}  // namespace gridlock::redirect
