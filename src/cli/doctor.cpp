#include <fmt/core.h>

#include <functional>

#include "cli/commands.h"
#include "cli/layout.h"
#include "report/formats/printable.h"
#include "report/report.h"
#include "toolchain/cache.h"
#include "toolchain/compilers.h"
#include "toolchain/opencl/tools.h"
#include "toolchain/process.h"

namespace gridlock::cli {
namespace {

namespace fs = std::filesystem;

// The program's path, and the line of its --version that holds `mark`.
std::string with_version(const fs::path& program, std::string_view mark = "") {
  const toolchain::Outcome outcome = toolchain::run({{program, "--version"}});
  if (outcome.exit_code == 0) {
    for (const std::string_view line : split_lines(outcome.output)) {
      if (line.find(mark) != line.npos) return fmt::format("{} ({})", program.string(), line);
    }
  }
  throw std::runtime_error(fmt::format("{} does not run; install it again", program.string()));
}

std::string own_libraries() {
  for (const fs::path& library :
       {redirect_library(), opencl_library(), library_folder() / "libcudart.so.13"}) {
    if (!exists(library)) {
      throw std::runtime_error(
          fmt::format("{} is not there; install gridlock again", library.string()));
    }
  }
  return library_folder();
}

std::string opencl_headers() {
  const toolchain::Outcome outcome = toolchain::run(
      {{toolchain::find_cxx_compiler(), "-E", "-x", "c++", "-include", "CL/cl.h", "/dev/null"}});
  if (outcome.exit_code == 0) return "CL/cl.h";
  throw std::runtime_error("install the packages ocl-icd-opencl-dev and opencl-clhpp-headers");
}

std::string cache() {
  const toolchain::Cache cache;
  return fmt::format("{} (up to {} MB)", cache.folder().string(), cache.limit_bytes() >> 20);
}

}  // namespace

int doctor() {
  struct Item {
    const char* name;
    const char* needed_for;
    std::function<std::string()> find;
  };
  using toolchain::opencl::find_tools;
  const Item items[] = {
      {"libraries", "every check", own_libraries},
      {"cache", "builds", cache},
      {"nvcc", "CUDA sources",
       [] { return with_version(toolchain::find_nvcc(own_toolkits()), "release"); }},
      {"host compiler", "all sources", [] { return with_version(toolchain::find_cxx_compiler()); }},
      {"OpenCL headers", "OpenCL sources", opencl_headers},
      {"clang", "OpenCL kernels", [] { return with_version(find_tools().clang); }},
      {"libclc", "OpenCL kernels", [] { return find_tools().libclc.string(); }},
  };
  bool complete = true;
  for (const Item& item : items) {
    std::string text;
    try {
      text = "found    " + item.find();
    } catch (const std::runtime_error& error) {
      text = fmt::format("MISSING  for {}: {}", item.needed_for, error.what());
      complete = false;
    }
    fmt::print("{:<15} {}\n", item.name, report::printable(text));
  }
  return complete ? 0 : static_cast<int>(report::Verdict::kNotChecked);
}

}  // namespace gridlock::cli
