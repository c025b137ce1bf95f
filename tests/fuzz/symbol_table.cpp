#include "cli/redirect/symbol_table.h"

#include <cstdint>

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const gridlock::redirect::SymbolTable table(reinterpret_cast<const char*>(data), size,
                                              SHT_SYMTAB);
  table.for_each_function([&](const char* name, Elf64_Addr address) {
    if (!table.mentions(name)) __builtin_trap();
    table.is_code(address, std::strlen(name));
  });
  return 0;
}
