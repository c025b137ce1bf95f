#include "cli/stragglers.h"

#include <fcntl.h>
#include <gelf.h>

#include <algorithm>
#include <chrono>
#include <fstream>
#include <memory>
#include <thread>

#include "base/files.h"
#include "cli/supervisor.h"

namespace gridlock::cli {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

constexpr std::string_view kGpuLibraries[] = {"libcuda.so", "libcudart.so", "libcublas",
                                              "libOpenCL.so", "libgridlock.so"};

bool names_gpu_library(std::string_view text) {
  return std::ranges::any_of(kGpuLibraries,
                             [&](std::string_view name) { return text.find(name) != text.npos; });
}

// Its libraries may not be loaded yet, and nvcc's own runtime is a static one.
bool links_gpu_library(const fs::path& executable) {
  const Descriptor file(open(executable.c_str(), O_RDONLY | O_CLOEXEC));
  elf_version(EV_CURRENT);
  const std::unique_ptr<Elf, int (*)(Elf*)> elf(elf_begin(file.get(), ELF_C_READ, nullptr),
                                                elf_end);
  size_t names = 0;
  if (!elf || elf_getshdrstrndx(elf.get(), &names) != 0) return false;
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf.get(), section)) != nullptr;) {
    GElf_Shdr header{};
    gelf_getshdr(section, &header);
    const char* const text = elf_strptr(elf.get(), names, header.sh_name);
    const std::string_view name = text != nullptr ? text : "";
    if (name == ".nv_fatbin") return true;
    const Elf_Data* const data = name == ".dynstr" ? elf_getdata(section, nullptr) : nullptr;
    if (data != nullptr && data->d_buf != nullptr &&
        names_gpu_library({static_cast<const char*>(data->d_buf), data->d_size})) {
      return true;
    }
  }
  return false;
}

// Empty if the process has gone meanwhile.
std::string contents(const fs::path& path) {
  std::string text;
  std::getline(std::ifstream(path), text, '\0');
  return text;
}

}  // namespace

std::vector<Straggler> find_stragglers(const fs::path& run_folder) {
  const auto deadline = std::chrono::steady_clock::now() + 500ms;
  std::vector<Descendant> living = descendants();
  while (std::ranges::any_of(living, &Descendant::is_busy) &&
         std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(10ms);
    living = descendants();
  }
  const std::string records = canonical(run_folder) / "";
  std::vector<Straggler> stragglers;
  for (const Descendant& process : living) {
    const fs::path folder = "/proc/" + std::to_string(process.id);
    const std::string maps = contents(folder / "maps");
    if (maps.find(records) != maps.npos) continue;
    stragglers.push_back(
        {process.name, names_gpu_library(maps) || links_gpu_library(folder / "exe")});
  }
  return stragglers;
}

}  // namespace gridlock::cli
