#include "toolchain/opencl/member_bounds.h"

#include <fmt/core.h>

#include <charconv>
#include <limits>
#include <map>
#include <span>

#include "base/files.h"
#include "toolchain/opencl/ir_line.h"

namespace gridlock::toolchain::opencl {
namespace {

using Texts = std::vector<std::string_view>;

// An index into a member array, counted in the elements of the dimensions that it has passed.
struct Index {
  std::string value = "0";
  std::uint64_t length = 1;
};

// What is known of a pointer.
struct Path {
  std::vector<Index> indices{};  // of each member array on the way to it
  std::string_view array{};      // if it points at the rest of the last of those: that type
};

bool accesses_its_arguments(std::string_view callee) {
  return callee.starts_with("@llvm.mem") ||
         (callee.starts_with("@_Z") && callee.find("atom") != std::string_view::npos);
}

// Between the first bracket of this kind and the last.
std::string_view inside(std::string_view text, char opening, char closing) {
  const size_t start = text.find(opening) + 1;
  return text.substr(start, text.rfind(closing) - start);
}

class Instrumenter {
 public:
  void take(std::string_view text) {
    const IrLine line(text);
    const Texts& operands = line.operands;
    if (line.opcode == "define") {
      paths_.clear();
    } else if (line.opcode == "type") {
      structs_[line.result] = split_list(inside(operands[0], '{', '}'));
    } else if (line.result.starts_with('@')) {
      const size_t name = operands[0].find(" %");
      const std::string_view rest = name == text.npos ? "" : operands[0].substr(name + 1);
      variables_[line.result] = rest.substr(0, rest.find(' '));
    } else if (line.opcode == "getelementptr") {
      paths_[line.result] = follow(operands);
    } else if (line.opcode == "addrspacecast") {
      const std::string_view source = operands[0].substr(0, operands[0].rfind(" to "));
      paths_[line.result] = path_of(Operand(source).value);
    } else if (line.opcode == "load" || line.opcode == "store") {
      check(operands.at(1), line.debug);
    } else if (const size_t callee = operands[0].find('@');
               line.opcode == "call" && callee != text.npos) {
      const std::string_view call = operands[0].substr(callee);
      if (accesses_its_arguments(call.substr(0, call.find('(')))) {
        for (const auto argument : split_list(inside(call, '(', ')'))) check(argument, line.debug);
      }
    }
    out_.append(text).append("\n");
  }

  std::string finish() { return out_ + "declare void @__check_member_index(i64, i32)\n"; }

 private:
  void enter_member(Path& path, std::string_view type, std::string_view number) const {
    path.array = {};
    const auto found = structs_.find(type);
    size_t member = 0;
    std::from_chars(number.data(), number.data() + number.size(), member);
    if (found == structs_.end() || member >= found->second.size()) return;
    const Texts& members = found->second;
    // clang may end a struct with an array of padding.
    const bool is_last = member + 1 == members.size() ||
                         (member + 2 == members.size() && members.back().ends_with(" x i8]"));
    if (!members[member].starts_with('[') ||
        Sequence(members[member]).length <= (is_last ? 1 : 0)) {
      return;
    }
    path.array = members[member];
    path.indices.emplace_back();
  }

  void enter_element(Path& path, const Operand& subscript) {
    const Sequence array(path.array);
    Index& index = path.indices.back();
    const size_t name = out_.size();
    out_ += fmt::format("  %rows.{0} = mul i64 {1}, {2}\n  %index.{0} = add i64 %rows.{0}, {3}\n",
                        name, index.value, array.length, subscript.value);
    index = {fmt::format("%index.{}", name), index.length * array.length};
    path.array = array.element.starts_with('[') ? array.element : "";
  }

  // The operands of a getelementptr. The front end makes one for each member and subscript.
  Path follow(std::span<const std::string_view> operands) {
    while (operands.back().starts_with('!')) operands = operands.first(operands.size() - 1);
    if (operands.size() != 4 || Operand(operands[2]).value != "0") return {};
    std::string_view type = operands[0];
    if (type.starts_with("inbounds ")) type.remove_prefix(type.find(' ') + 1);
    const Operand last(operands[3]);
    Path path = path_of(Operand(operands[1]).value);
    if (type.starts_with('%')) {
      if (!path.array.empty()) path.indices.pop_back();  // a cast, or a variable's own address
      enter_member(path, type, last.value);
    } else if (type == path.array && last.type == "i64") {
      enter_element(path, last);
    } else {
      return {};
    }
    return path;
  }

  Path path_of(std::string_view pointer) {
    if (pointer.starts_with("getelementptr ")) return follow(split_list(inside(pointer, '(', ')')));
    if (const auto known = paths_.find(pointer); known != paths_.end()) return known->second;
    // The address of a variable's first member is folded to the variable's.
    Path path;
    if (const auto variable = variables_.find(pointer); variable != variables_.end()) {
      enter_member(path, variable->second, "0");
    }
    return path;
  }

  void check(std::string_view operand, std::string_view debug) {
    for (const Index& index : path_of(Operand(operand).value).indices) {
      if (index.value == "0" || index.length > std::numeric_limits<std::int32_t>::max()) continue;
      out_ += fmt::format("  call void @__check_member_index(i64 {}, i32 {}){}\n", index.value,
                          index.length, debug);
    }
  }

  std::map<std::string_view, Texts> structs_;               // to the types of their members
  std::map<std::string_view, std::string_view> variables_;  // to their types, if those are structs
  std::map<std::string_view, Path> paths_;                  // of the current function's values
  std::string out_;
};

}  // namespace

std::string with_member_bounds(std::string_view ir) {
  Instrumenter instrumenter;
  for (const std::string_view line : split_lines(ir)) instrumenter.take(line);
  return instrumenter.finish();
}

}  // namespace gridlock::toolchain::opencl
