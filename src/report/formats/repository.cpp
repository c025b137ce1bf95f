#include "report/formats/repository.h"

#include <algorithm>
#include <set>

#include "report/frames.h"

namespace gridlock::report {
namespace {

namespace fs = std::filesystem;
using Lines = std::vector<std::string>;

constexpr std::size_t kMostEntries = 50'000;
constexpr std::uintmax_t kLargestSource = 1 << 20;
constexpr std::size_t kNeighbours = 3;

fs::path root_above(const fs::path& start) {
  std::error_code unreadable;
  for (fs::path folder = start; folder.has_relative_path(); folder = folder.parent_path()) {
    if (exists(folder / ".git", unreadable)) return folder;
  }
  return start;
}

std::string_view trimmed(std::string_view line) {
  line.remove_prefix(std::min(line.find_first_not_of(" \t"), line.size()));
  return line.substr(0, line.find_last_not_of(" \t") + 1);
}

// An index before the first line has wrapped round, and so is past the last.
bool holds_line(const Lines& file, std::size_t at, const Lines& string, std::size_t index) {
  return at < file.size() && index < string.size() &&
         file[at].find(trimmed(string[index])) != std::string::npos;
}

}  // namespace

Repository::Repository(const Report& report)
    : report_(report), root_(root_above(fs::current_path())) {}

std::optional<Frame> Repository::inside(const Frame& frame) const {
  if (frame.file.empty()) return std::nullopt;
  const fs::path whole = fs::absolute(frame.file).lexically_normal();
  const fs::path path = whole.lexically_relative(root_);
  if (path.empty() || *path.begin() == ".." || is_library_file(whole.native())) return std::nullopt;
  return Frame{path, frame.line};
}

const std::vector<fs::path>& Repository::source_files() const {
  static const std::set<fs::path> kSuffixes = {".c",   ".cc", ".cl",  ".clh", ".cpp", ".cu", ".cuh",
                                               ".cxx", ".h",  ".hpp", ".inc", ".ocl", ".py"};
  if (source_files_) return *source_files_;
  std::vector<fs::path>& files = source_files_.emplace();
  std::error_code error;
  std::size_t entries = 0;
  for (fs::recursive_directory_iterator item(root_, fs::directory_options::skip_permission_denied,
                                             error);
       item != fs::end(item) && ++entries < kMostEntries; item.increment(error)) {
    const fs::path& path = item->path();
    // Build folders and virtual environments are not committed.
    if (path.filename().native().starts_with('.') ||
        (item->is_directory(error) &&
         (exists(path / "CMakeCache.txt", error) || exists(path / "pyvenv.cfg", error)))) {
      item.disable_recursion_pending();
    } else if (kSuffixes.contains(path.extension()) && item->file_size(error) <= kLargestSource) {
      files.push_back(path);
    }
  }
  std::ranges::sort(files);
  return files;
}

std::optional<Frame> Repository::best_line(const std::vector<fs::path>& files,
                                           const Fit& fit) const {
  std::optional<Frame> best;
  int best_fit = 0;
  for (const fs::path& file : files) {
    const std::optional<Frame> top = inside({file});
    if (!top) continue;
    const Lines& lines = report_.sources.lines(file);
    for (std::uint32_t index = 0; index < lines.size(); ++index) {
      if (const int own = fit(lines, index); own > best_fit) {
        best_fit = own;
        best = Frame{top->file, index + 1};
      }
    }
  }
  return best;
}

std::optional<Frame> Repository::find(const Frame& frame) const {
  if (!report_.sources.strings().contains(frame.file)) return inside(frame);
  const auto known = report_.origins.find(frame.file);
  const Frame origin = known != report_.origins.end() ? known->second : Frame{};
  const Lines& string = report_.sources.lines(frame.file);
  const std::size_t index = frame.line - std::size_t{1};
  if (index >= string.size() || trimmed(string[index]).empty()) return inside(origin);
  const Fit fit = [&](const Lines& lines, std::size_t at) {
    if (!holds_line(lines, at, string, index)) return 0;
    int matches = 1;
    for (std::size_t step = 1; step <= kNeighbours; ++step) {
      matches += int{holds_line(lines, at - step, string, index - step)} +
                 int{holds_line(lines, at + step, string, index + step)};
    }
    return matches;
  };
  if (auto near = best_line({origin.file, report_.program}, fit)) return near;
  if (auto anywhere = best_line(source_files(), fit)) return anywhere;
  return inside(origin);
}

Frame Repository::stand_in_for(const Finding& finding) const {
  std::string name = finding.kernel.substr(0, finding.kernel.find('<'));
  name = " " + name.substr(name.rfind(':') + 1) + "(";
  const Fit defines_kernel = [&](const Lines& lines, std::size_t at) {
    return int{lines[at].find(name) != name.npos && lines[at].find("__global__") != name.npos};
  };
  if (!finding.kernel.empty()) {
    if (auto near = best_line({report_.program}, defines_kernel)) return *near;
    if (auto anywhere = best_line(source_files(), defines_kernel)) return *anywhere;
  }
  std::error_code unreadable;
  for (const fs::path& file : {fs::path(report_.program), root_ / "CMakeLists.txt",
                               root_ / "Makefile", root_ / "README.md"}) {
    const std::optional<Frame> top = inside({file, 1});
    if (top && is_regular_file(file, unreadable)) return *top;
  }
  const fs::path first = source_files().empty() ? root_ : source_files().front();
  return {first.lexically_relative(root_), 1};
}

}  // namespace gridlock::report
