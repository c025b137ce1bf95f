#include "toolchain/opencl/libclc_tables.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdio>

#include "base/files.h"

namespace gridlock::toolchain::opencl {
namespace {

constexpr std::string_view kTables[] = {
    "ATAN_JBY256_TBL", "CBRT_DBL_TBL", "CBRT_INV_TBL",  "CBRT_REM_TBL",   "CBRT_TBL",
    "COSH_TBL",        "EXP_TBL",      "EXP_TBL_EP",    "LN_TBL",         "LOG10_TBL",
    "LOG2_TBL",        "LOGE_TBL",     "LOG_F_INV_TBL", "LOG_INV_TBL",    "LOG_INV_TBL_EP",
    "POWLOG_TBL",      "SINHCOSH_TBL", "SINH_TBL",      "TWO_TO_JBY64_EP"};

// Clamps the index in "%r = getelementptr inbounds [N x T], ptr addrspace(4) @TABLE, i64 0, i64
// %i".
void clamp_index(std::string& line, unsigned& clamps) {
  std::array<char, 32> table{};
  unsigned length = 0;
  int index_start = 0, index_end = 0;
  std::sscanf(line.c_str(),
              " %*s = getelementptr inbounds [%u x %*[^@]@%31[^,], i64 0, i64 %n%*[^,]%n", &length,
              table.data(), &index_start, &index_end);
  if (index_end == 0 || std::ranges::count(kTables, table.data()) == 0) return;
  const std::string clamped = fmt::format("%clamped.{}", clamps++);
  line = fmt::format("  {} = call i64 @llvm.umin.i64(i64 {}, i64 {})\n{}{}{}", clamped,
                     line.substr(index_start, index_end - index_start), length - 1,
                     line.substr(0, index_start), clamped, line.substr(index_end));
}

// This table is read 16 bytes at a time, and is two short of that.
void pad_bits_of_pi(std::string& line) {
  constexpr std::string_view kShort = "[158 x i8]";
  const size_t type = line.find(kShort);
  if (!line.starts_with("@PIBITS_TBL = ") || type == std::string::npos) return;
  line.insert(line.rfind('"'), R"(\00\00)");
  line.replace(type, kShort.size(), "[160 x i8]");
}

}  // namespace

std::string with_tables_guarded(std::string_view ir) {
  std::string guarded;
  unsigned clamps = 0;
  for (const std::string_view original : split_lines(ir)) {
    std::string line(original);
    clamp_index(line, clamps);
    pad_bits_of_pi(line);
    guarded.append(line).append("\n");
  }
  return guarded;
}

}  // namespace gridlock::toolchain::opencl
