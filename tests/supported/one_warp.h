// Runs a few PTX statements as a kernel, in this process.
#pragma once

#include <fmt/core.h>

#include "base/unsupported.h"
#include "machine/instructions/instruction_set.h"
#include "support/launch_checker.h"

namespace gridlock::test {

// The statements may use the registers r (32 bits), w (64 bits) and p.
inline Checked run_one_warp(std::string_view statements) {
  const auto text = fmt::format(
      ".version 8.7 .target sm_90 .address_size 64 .entry k() {{ .reg .b32 r; .reg .b64 w; .reg "
      ".pred p; {}; }}",
      statements);
  memory::AddressSpace memory;
  isa::Module module({std::make_shared<ptx::Module>(text)}, machine::instruction_set(), {});
  const machine::Launch launch{.kernel = module.kernel("k"), .block = {32, 1, 1}};
  return LaunchChecker(memory, {}).run({.launches = std::span(&launch, 1)});
}

// Why they stop the check; empty if they don't.
inline std::string refusal_of(std::string_view statements) {
  try {
    run_one_warp(statements);
  } catch (const Unsupported& refusal) {
    return refusal.what();
  }
  return "";
}

}  // namespace gridlock::test
