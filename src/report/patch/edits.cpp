#include "report/patch/edits.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <stdexcept>
#include <tuple>

#include "base/files.h"
#include "base/integers.h"
#include "report/patch/statements.h"
#include "report/python_source.h"

namespace gridlock::report {
namespace {

struct Change {
  // Decides the order of changes at one offset.
  enum class Rank : std::uint8_t { kAfter, kCloseBrace, kOpenBrace, kBefore, kReplace };
  size_t offset;
  Rank rank;
  size_t statement;  // where it begins; two statements may end at one offset
  std::string text;
  size_t removed = 0;

  bool operator<(const Change& other) const {
    return std::tie(offset, rank, statement, text) <
           std::tie(other.offset, other.rank, other.statement, other.text);
  }
};
using Rank = Change::Rank;

class Editor {
 public:
  explicit Editor(std::string_view source)
      : source_(source),
        lines_(split_lines(source)),
        newline_(source.find("\r\n") != kNowhere ? "\r\n" : "\n") {}

  void add(const Edit& edit) {
    if (edit.line == 0 || edit.line > lines_.size()) refuse(edit, "there is no such line");
    const std::string_view line = lines_[edit.line - 1];
    const size_t column = edit.column > 0 && edit.column <= line.size() ? edit.column - 1 : 0;
    if (edit.action == Edit::Action::kReplace) return replace(edit, line, column);

    if (is_python(edit.file)) {
      const PythonSource python(source_);
      const PythonSource::Span* const string = python.long_string_on(edit.line);
      if (string == nullptr) return insert_in_python(edit, python);
      code_begin_ = string->begin;
    }

    const std::optional<Statement> statement = statement_from(offset_of(line) + column);
    if (!statement) refuse(edit, "no statement is there");
    const std::string text =
        edit.text.ends_with(';') || edit.text.ends_with('}') ? edit.text : edit.text + ";";
    if (edit.action == Edit::Action::kInsertBefore) return before(*statement, text);
    if (edit.action == Edit::Action::kSplit) return split(edit, *statement);
    const bool is_barrier = text.find("sync") != kNowhere || text.find("barrier") != kNowhere;
    if (statement->branches.empty() || is_barrier) return after(*statement, text);
    into_branches(*statement, text);
  }

  std::string result() const {
    std::string text;
    size_t copied = 0;
    for (const Change& change : changes_) {
      if (change.offset < copied) continue;  // inside what another has replaced
      text.append(source_.substr(copied, change.offset - copied)).append(change.text);
      copied = change.offset + change.removed;
    }
    return text.append(source_.substr(copied));
  }

 private:
  [[noreturn]] static void refuse(const Edit& edit, std::string_view why) {
    throw std::runtime_error(fmt::format("cannot change {}:{}: {}", edit.file, edit.line, why));
  }

  size_t offset_of(std::string_view line) const { return line.data() - source_.data(); }

  std::optional<Statement> statement_from(size_t offset) const {
    return statement_at(source_, offset, code_begin_);
  }

  std::string_view line_at(size_t offset) const {
    return *(std::ranges::partition_point(
                 lines_, [&](std::string_view line) { return offset_of(line) <= offset; }) -
             1);
  }

  std::string indent_at(size_t offset) const {
    const std::string_view line = line_at(offset);
    return std::string(line.substr(0, line.find_first_not_of(" \t")));
  }

  bool starts_line(size_t offset) const {
    return offset_of(line_at(offset)) + indent_at(offset).size() == offset;
  }

  // The end of the line, if no code follows `offset` on it.
  std::optional<size_t> end_of_line_after(size_t offset) const {
    const std::string_view line = line_at(offset);
    const size_t next = line.find_first_not_of(" \t", offset - offset_of(line));
    if (next != kNowhere && !line.substr(next).starts_with("//")) return std::nullopt;
    return offset_of(line) + line.size();
  }

  void replace(const Edit& edit, std::string_view line, size_t column) {
    size_t at = line.find(edit.replaced, column);
    if (at == kNowhere) at = line.rfind(edit.replaced);
    if (at == kNowhere) refuse(edit, fmt::format("'{}' is not on that line", edit.replaced));
    changes_.insert({offset_of(line) + at, Rank::kReplace, 0, edit.text, edit.replaced.size()});
  }

  // On a line of its own, if the statement has its lines to itself.
  void append(const Statement& statement, Rank rank, const std::string& indent,
              const std::string& text) {
    const std::optional<size_t> end = end_of_line_after(statement.end);
    if (end && starts_line(statement.begin)) {
      changes_.insert({*end, rank, statement.begin, newline_ + indent + text});
    } else {
      changes_.insert({statement.end, rank, statement.begin, " " + text});
    }
  }

  void add_braces(const Statement& statement) {
    if (!statement.header_end) return;
    changes_.insert({*statement.header_end, Rank::kOpenBrace, statement.begin, " {"});
    append(statement, Rank::kCloseBrace, indent_at(*statement.header_end), "}");
  }

  std::string indent_of(const Statement& statement) const {
    return indent_at(offset_of(statement.first_word));
  }

  void before(const Statement& statement, const std::string& text) {
    add_braces(statement);
    if (starts_line(statement.begin)) {
      changes_.insert({offset_of(line_at(statement.begin)), Rank::kBefore, statement.begin,
                       indent_of(statement) + text + newline_});
    } else {
      changes_.insert({statement.begin, Rank::kBefore, statement.begin, text + " "});
    }
  }

  void after(const Statement& statement, const std::string& text) {
    add_braces(statement);
    append(statement, Rank::kAfter, indent_of(statement), text);
  }

  void into_branches(const Statement& statement, const std::string& text) {
    bool placed = false;
    for (const Statement& branch : statement.branches) {
      const std::optional<Statement> first =
          branch.first_word == "{" ? statement_from(offset_of(branch.first_word) + 1) : branch;
      if (!first || first->first_word == "return" || first->first_word == "continue") continue;
      before(*first, text);
      placed = true;
    }
    if (!placed) after(statement, text);
  }

  void split(const Edit& edit, const Statement& statement) {
    const size_t begin = offset_of(statement.first_word);
    const std::optional<Assignment> parts =
        assignment_in(source_.substr(begin, statement.end - begin));
    if (!parts) refuse(edit, "the statement is no simple assignment");
    const auto& [condition, target, value] = *parts;
    const std::string text =
        condition.empty()
            ? fmt::format("{{ const auto value_read = {}; {} {} value_read; }}", value, edit.text,
                          target)
            : fmt::format(
                  "{{ const bool takes_part = {0}; decltype(+({1})) value_read{{}}; "
                  "if (takes_part) value_read = {1}; {2} if (takes_part) {3} value_read; }}",
                  condition, value, edit.text, target);
    changes_.insert({begin, Rank::kReplace, statement.begin, text, statement.end - begin});
  }

  void insert_in_python(const Edit& edit, const PythonSource& python) {
    const PythonSource::Span* statement = python.statement_on(edit.line);
    if (statement == nullptr) refuse(edit, "no statement is there");
    const std::string indent = indent_at(statement->begin);
    const auto insert_before = [&](const PythonSource::Span& other) {
      changes_.insert({offset_of(line_at(other.begin)), Rank::kBefore, other.begin,
                       indent_at(other.begin) + edit.text + newline_});
    };
    if (edit.action == Edit::Action::kInsertBefore) return insert_before(*statement);
    const std::string_view text =
        source_.substr(statement->begin, statement->end - statement->begin);
    const PythonSource::Span* const last = &python.statements().back();
    if (text.ends_with(':') && statement != last) {
      if (!text.starts_with("while") && !text.starts_with("for"))
        return insert_before(statement[1]);
      while (statement != last && indent_at(statement[1].begin).size() > indent.size()) ++statement;
    }
    const std::string_view line = lines_[statement->last_line - 1];
    changes_.insert({offset_of(line) + line.size(), Rank::kAfter, statement->begin,
                     newline_ + indent + edit.text});
  }

  std::string_view source_;
  size_t code_begin_ = 0;  // of the C++ that is being changed, if it stands in a string of Python
  std::vector<std::string_view> lines_;
  std::string newline_;
  std::set<Change> changes_;  // so two findings with one fix make it once
};

}  // namespace

std::string apply_edits(std::string_view source, std::span<const Edit> edits) {
  Editor editor(source);
  for (const Edit& edit : edits) editor.add(edit);
  return editor.result();
}

}  // namespace gridlock::report
