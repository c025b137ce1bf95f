// A kernel from lines of PTX, which count as the lines of a source file k.cu.
#pragma once

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "machine/instructions/instruction_set.h"
#include "report/report.h"
#include "support/launch_checker.h"

namespace gridlock::test {

using Lines = std::vector<std::string>;

// The lines may use: id, the thread's number in the grid; own, the address of its word of the
// shared array `tile`; data and out, the addresses of its words of two buffers that nothing has
// written; first, true in thread 0 of the grid; and the spare registers r, s, w and p.
class Kernel {
 public:
  explicit Kernel(const Lines& lines, u32 threads = 64, u32 blocks = 1)
      : module_({std::make_shared<ptx::Module>(text_of(lines))}, machine::instruction_set(), {}) {
    launch.kernel = module_.kernel("k");
    launch.grid = {blocks, 1, 1};
    launch.block = {threads, 1, 1};
    for (int buffer = 0; buffer < 2; ++buffer) {
      const memory::Allocation& made = memory_.allocate(1024, memory::Allocation::Kind::kDevice);
      const auto address = std::as_bytes(std::span(&made.address, 1));
      launch.arguments.insert(launch.arguments.end(), address.begin(), address.end());
    }
  }

  std::vector<report::Finding> check(const std::string& rules = "") {
    return LaunchChecker(memory_, {},
                         report::parse_suppressions("gridlock-suppressions 1\n" + rules, "rules"))
        .run({.launches = std::span(&launch, 1)})
        .findings;
  }

  Lines labels(const std::string& rules = "") {
    Lines all;
    for (const report::Finding& finding : check(rules)) all.push_back(label(finding));
    return all;
  }

  machine::Launch launch;

 private:
  static std::string text_of(const Lines& lines) {
    std::string body;
    for (std::size_t i = 0; i < lines.size(); ++i)
      body += fmt::format(".loc 1 {} 1\n{};\n", i + 1, lines[i]);
    return fmt::format(R"(.version 8.7 .target sm_90 .address_size 64
        .file 1 "k.cu"
        .entry k(.param .u64 data_at, .param .u64 out_at) {{
        .shared .align 4 .b8 tile[1024];
        .reg .b32 id, own, r, s; .reg .b64 data, out, w; .reg .pred first, p;
        mov.u32 id, %tid.x; mov.u32 own, tile; mad.lo.u32 own, id, 4, own;
        mov.u32 r, %ctaid.x; mov.u32 s, %ntid.x; mad.lo.u32 id, r, s, id; setp.eq.u32 first, id, 0;
        ld.param.u64 data, [data_at]; mad.wide.u32 data, id, 4, data;
        ld.param.u64 out, [out_at]; mad.wide.u32 out, id, 4, out;
        {} ret; }})",
                       body);
  }

  memory::AddressSpace memory_;
  isa::Module module_;
};

}  // namespace gridlock::test
