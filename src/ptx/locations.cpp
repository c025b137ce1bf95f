#include "ptx/locations.h"

#include <filesystem>

#include "ptx/constant.h"
#include "report/frames.h"

namespace gridlock::ptx {
namespace {

Locations::Point parse_point(Lexer& lexer) {
  return {parse_count(lexer), parse_count(lexer), parse_count(lexer)};
}

}  // namespace

void Locations::parse_file(Lexer& lexer) {
  const std::uint32_t index = parse_count(lexer);
  std::filesystem::path path = lexer.expect_string();
  if (lexer.at(Token::Kind::kString)) path /= lexer.expect_string();  // a folder, then a name
  while (lexer.accept(",")) parse_integer(lexer);                     // time and size
  files_[index] = path.lexically_normal().string();
}

void Locations::parse_strings(Lexer& lexer) {
  lexer.expect("{");
  while (!lexer.accept("}")) {
    if (lexer.accept(".b8")) {
      do {
        strings_ += static_cast<char>(parse_count(lexer));
      } while (lexer.accept(","));
    } else {
      string_labels_[lexer.expect(Token::Kind::kName, "a label or .b8").text] = strings_.size();
      lexer.expect(":");
    }
  }
}

LocationId Locations::parse_loc(Lexer& lexer, Latest& latest) {
  Entry entry{.point = parse_point(lexer)};
  while (lexer.accept(",")) {
    if (lexer.accept("function_name")) {
      entry.function = parse_function_name(lexer);
    } else {
      lexer.expect("inlined_at");
      const Point caller = parse_point(lexer);
      const auto known = latest.find(caller);
      entry.inlined_at = known != latest.end() ? known->second : intern({.point = caller});
    }
  }
  return latest[entry.point] = intern(entry);
}

std::vector<Frame> Locations::frames(LocationId location) const {
  std::vector<Frame> frames;
  while (location != kNoLocation) {
    const Entry& entry = entries_.at(location - 1);
    const auto [file, line, column] = entry.point;
    const auto path = files_.find(file);
    frames.push_back({path != files_.end() ? path->second : "", line, column,
                      report::short_name(entry.function)});
    location = entry.inlined_at;
  }
  return frames;
}

LocationId Locations::intern(const Entry& entry) {
  const auto [known, is_new] = ids_.try_emplace(entry, entries_.size() + 1);
  if (is_new) entries_.push_back(entry);
  return known->second;
}

// Bodies are parsed after the whole module, so `strings_` no longer moves.
std::string_view Locations::parse_function_name(Lexer& lexer) const {
  std::size_t offset = 0;
  if (!lexer.accept(".debug_str")) {
    const auto label = string_labels_.find(lexer.expect(Token::Kind::kName, "a label").text);
    offset = label != string_labels_.end() ? label->second : strings_.size();
  }
  if (lexer.accept("+")) offset += parse_count(lexer);
  return offset < strings_.size() ? strings_.c_str() + offset : "";
}

}  // namespace gridlock::ptx
