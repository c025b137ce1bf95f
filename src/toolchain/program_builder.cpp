#include "toolchain/program_builder.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "base/files.h"
#include "report/frames.h"
#include "toolchain/compilers.h"
#include "toolchain/process.h"

namespace gridlock::toolchain {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

constexpr const char* kObject = "object.o";
constexpr const char* kRules = "dependencies";
// Findings name the members of a structure in shared memory, which the host's code may never use.
constexpr const char* kAllTypes = "-fno-eliminate-unused-debug-types";
// They change what a compiler does, so they are part of a key.
constexpr const char* kCompilerVariables[] = {
    "NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS",  "NVCC_CCBIN",  "CPATH",
    "C_INCLUDE_PATH",     "CPLUS_INCLUDE_PATH", "LIBRARY_PATH"};

Words operator+(Words first, const Words& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

// nvcc starts its own tools through a shell, which would act on these.
void refuse_shell_syntax(const Words& words) {
  for (const std::string& word : words) {
    const bool is_file = is_source(word) || is_object_or_library(word);
    if (word.find_first_of(is_file ? "$`\"\n" : "`\n") != word.npos ||
        word.find("$(") != word.npos) {
      throw std::runtime_error(fmt::format(
          "nvcc would hand '{}' to a shell, which changes it; use a name without $, ` or \"",
          word));
    }
  }
}

// The linker doesn't escape blanks, but it repeats each input as a target on its own line.
// Shared libraries are read when the program runs, so they don't decide the build.
std::vector<fs::path> static_inputs(std::string_view rules) {
  std::vector<fs::path> inputs;
  for (std::string_view line : split_lines(rules)) {
    if (line.ends_with(".a:") || line.ends_with(".o:")) {
      line.remove_suffix(1);
      if (!report::is_library_file(line)) inputs.emplace_back(line);
    }
  }
  return inputs;
}

class Builder {
 public:
  Builder(const BuildLine& line, const BuildSetting& setting, const Cache& cache)
      : line_(line),
        setting_(setting),
        cache_(cache),
        driver_(line.cuda ? find_nvcc(setting.toolkits) : find_cxx_compiler()) {}

  Program build() const {
    std::vector<Cache::Entry> objects;
    Words object_files;
    std::set<fs::path> user_files;
    for (const std::string& source : line_.sources) {
      const fs::path& folder = objects.emplace_back(compile(source)).folder;
      object_files.push_back(folder / kObject);
      for (const fs::path& file : files_read(folder)) {
        if (!report::is_library_file(file.native())) user_files.insert(file);
      }
    }
    const fs::path name = fs::path(line_.sources.front()).stem();
    Cache::Entry entry = link(object_files, name);
    fs::path executable = entry.folder / "bin" / name;
    return {std::move(entry), std::move(executable), std::move(user_files)};
  }

 private:
  Words key_of(const Words& command) const {
    Words key = command + Words{tool_identity(command.front()), setting_.folder};
    // nvcc's host compiler.
    if (const auto gcc = find_program("gcc"); gcc && line_.cuda) key.push_back(tool_identity(*gcc));
    for (const char* name : kCompilerVariables) key.push_back(environment_variable(name));
    return key;
  }

  void run_tool(const Words& command, const fs::path& product, const std::string& failure) const {
    if (line_.cuda) refuse_shell_syntax(command);
    std::string libraries = setting_.stand_ins;
    if (const std::string more = environment_variable("LIBRARY_PATH"); !more.empty())
      libraries += ":" + more;
    Outcome outcome = run({command + Words{"-o", product},
                           {{"TMPDIR", setting_.scratch}, {"LIBRARY_PATH", libraries}},
                           setting_.folder});
    if (outcome.exit_code != 0 || !exists(product)) {
      throw BuildError(failure, std::move(outcome.output));
    }
  }

  std::vector<fs::path> files_read(const fs::path& folder) const {
    std::vector<fs::path> files = parse_dependencies(read_file(folder / kRules));
    for (fs::path& file : files) file = (setting_.folder / file).lexically_normal();
    return files;
  }

  Cache::Entry compile(const std::string& source) const {
    const fs::path file = setting_.folder / source;
    if (!exists(file)) open_file(source, O_RDONLY);  // for its error, in the user's words
    const bool is_c = !line_.cuda && file.extension() == ".c";
    const Words command = Words{is_c ? find_c_compiler() : driver_} + line_.compile_flags +
                          (line_.cuda ? Words{"-lineinfo", "-Xcompiler", kAllTypes} : Words{}) +
                          (file.extension() == ".CU" ? Words{"-x", "cu"} : Words{}) +
                          Words{"-g", "-c", source};
    // The source's own text is in the key, so that going back to an older one finds its build.
    const Words key = key_of(command) + Words{content_hash(read_file(file))};
    return cache_.get(key, [&](const fs::path& folder) {
      if (setting_.on_compile) setting_.on_compile(source);
      run_tool(command + Words{"-MD", "-MT", kObject, "-MF", folder / kRules}, folder / kObject,
               fmt::format("{} does not compile", source));
      return files_read(folder);
    });
  }

  Cache::Entry link(const Words& objects, const fs::path& name) const {
    Words command = Words{driver_} + objects + line_.link_flags;
    if (line_.cuda) {
      // For NVRTC and nvJitLink, which have no stand-in.
      const fs::path libraries = fs::canonical(driver_).parent_path().parent_path() / "lib64";
      command =
          command + Words{"-cudart", "shared", "-Xlinker", "\"-rpath=" + libraries.string() + '"'};
    } else {
      command = command + Words{"-lOpenCL", "-pthread"};
    }
    return cache_.get(key_of(command), [&](const fs::path& folder) {
      const fs::path rules = setting_.scratch / kRules;
      fs::create_directory(folder / "bin");
      const std::string flag = "--dependency-file=" + rules.string();
      // nvcc splits the value at blanks unless it is quoted.
      run_tool(command + Words{"-Xlinker", line_.cuda ? '"' + flag + '"' : flag},
               folder / "bin" / name, fmt::format("{} does not link", line_.sources.front()));
      std::vector<fs::path> inputs = static_inputs(read_file(rules));
      for (fs::path& input : inputs) input = setting_.folder / input;
      // Our own objects are in the key, by the hashes in their paths.
      std::erase_if(inputs, [&](const fs::path& input) { return input.filename() == kObject; });
      return inputs;
    });
  }

  const BuildLine& line_;
  const BuildSetting& setting_;
  const Cache& cache_;
  fs::path driver_;
};

}  // namespace

Program build_program(const BuildLine& line, const BuildSetting& setting, const Cache& cache) {
  return Builder(line, setting, cache).build();
}

}  // namespace gridlock::toolchain
