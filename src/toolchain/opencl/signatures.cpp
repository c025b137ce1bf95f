#include "toolchain/opencl/signatures.h"

#include <fmt/core.h>

#include <bit>
#include <charconv>
#include <map>

#include "base/files.h"
#include "base/integers.h"
#include "toolchain/opencl/ir_line.h"

namespace gridlock::toolchain::opencl {
namespace {

// What follows the first `marker`; nothing if there is none.
std::string_view after(std::string_view text, std::string_view marker) {
  const size_t at = text.find(marker);
  return at == kNowhere ? std::string_view() : text.substr(at + marker.size());
}

std::string_view up_to(std::string_view text, std::string_view any_of) {
  return text.substr(0, text.find_first_of(any_of));
}

// Takes the text in quotes that `text` starts with. A \ is followed by two hexadecimal digits.
std::string unquote(std::string_view text) {
  text = up_to(text.substr(1), "\"");
  std::string plain;
  for (size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '\\') {
      plain += static_cast<char>(number(text.substr(at + 1, 2), 16));
      at += 2;
    } else {
      plain += text[at];
    }
  }
  return plain;
}

std::string symbol_in(std::string_view line) {
  const std::string_view name = after(line, "@");
  return name.starts_with('"') ? unquote(name) : std::string(up_to(name, "( "));
}

// The tuples of strings and numbers: !7 = !{!"float*", i32 1}.
class Metadata {
 public:
  explicit Metadata(const std::vector<std::string_view>& lines) {
    for (const std::string_view line : lines) {
      if (line.starts_with('!')) tuples_[up_to(line, " ")] = after(line, "= !{");
    }
  }

  // The items of the tuple that a function's first line attaches under `kind`.
  std::vector<std::string> of(std::string_view definition, std::string_view kind) const {
    std::vector<std::string> items;
    const auto tuple = tuples_.find(up_to(after(definition, fmt::format(" !{} ", kind)), " "));
    if (tuple == tuples_.end()) return items;
    for (std::string_view rest = tuple->second; rest.size() > 1; rest = after(rest, ", ")) {
      if (rest.starts_with("!\"")) {
        items.push_back(unquote(rest.substr(1)));
        rest = after(rest.substr(2), "\"");
      } else {
        items.emplace_back(up_to(after(rest, " "), ",}"));
      }
    }
    return items;
  }

 private:
  std::map<std::string_view, std::string_view> tuples_;
};

// From "uint*", or "float __attribute__((ext_vector_type(3)))*".
std::uint32_t element_size(std::string_view pointer) {
  static const std::map<std::string_view, std::uint32_t> sizes = {
      {"char", 1}, {"uchar", 1}, {"short", 2}, {"ushort", 2}, {"half", 2},  {"int", 4},
      {"uint", 4}, {"float", 4}, {"long", 8},  {"ulong", 8},  {"double", 8}};
  if (!pointer.ends_with('*') || pointer.ends_with("**")) return 0;
  if (pointer.starts_with("_Atomic(")) pointer = after(pointer, "(");
  if (pointer.starts_with("unsigned ")) pointer = after(pointer, " ");
  const auto scalar = sizes.find(up_to(pointer, " *)"));
  if (scalar == sizes.end()) return 0;
  return scalar->second * std::bit_ceil(number(after(pointer, "ext_vector_type(")));
}

Signature read_signature(std::string_view definition, const Metadata& metadata) {
  Signature signature{.name = symbol_in(definition)};
  const std::vector<std::string> spaces = metadata.of(definition, "kernel_arg_addr_space");
  const std::vector<std::string> names = metadata.of(definition, "kernel_arg_name");
  const std::vector<std::string> types = metadata.of(definition, "kernel_arg_type");
  const std::vector<std::string> plain_types = metadata.of(definition, "kernel_arg_base_type");
  const std::vector<std::string> qualifiers = metadata.of(definition, "kernel_arg_type_qual");
  const std::vector<std::string> accesses = metadata.of(definition, "kernel_arg_access_qual");
  for (size_t i = 0; i < spaces.size(); ++i) {
    const auto has = [&](std::string_view word) { return qualifiers.at(i).find(word) != kNowhere; };
    signature.parameters.push_back({.name = names.at(i),
                                    .type = types.at(i),
                                    .plain_type = plain_types.at(i),
                                    .access = accesses.at(i),
                                    .space = static_cast<Parameter::Space>(number(spaces[i])),
                                    .element_size = element_size(plain_types.at(i)),
                                    .is_const = has("const"),
                                    .is_restrict = has("restrict"),
                                    .is_volatile = has("volatile")});
  }
  for (const std::string_view attribute : {"reqd_work_group_size", "work_group_size_hint"}) {
    const std::vector<std::string> size = metadata.of(definition, attribute);
    if (size.size() != 3) continue;
    if (attribute.starts_with("reqd")) {
      signature.required_size = {number(size[0]), number(size[1]), number(size[2])};
    }
    signature.attributes += fmt::format("{}{}({},{},{})", signature.attributes.empty() ? "" : " ",
                                        attribute, size[0], size[1], size[2]);
  }
  return signature;
}

bool is_built_in(std::string_view name) {
  return name == "printf" || name.starts_with("llvm.") || name.starts_with("_Z") ||
         name.starts_with("__");
}

}  // namespace

std::vector<Signature> read_signatures(std::string_view ir) {
  const std::vector<std::string_view> lines = split_lines(ir);
  const Metadata metadata(lines);
  const bool is_uniform = ir.find(R"("uniform-work-group-size"="true")") != kNowhere;
  std::vector<Signature> signatures;
  for (const std::string_view line : lines) {
    if (line.starts_with("define ") && up_to(line, "@").find(" spir_kernel ") != kNowhere) {
      signatures.emplace_back(read_signature(line, metadata)).allows_uneven_groups = !is_uniform;
    }
  }
  return signatures;
}

std::vector<std::string> undefined_names(std::string_view ir) {
  std::vector<std::string> names;
  for (const std::string_view line : split_lines(ir)) {
    const bool is_variable = line.starts_with('@') && after(line, " = ").starts_with("external ");
    if (!is_variable && !line.starts_with("declare ")) continue;
    if (std::string name = symbol_in(line); !is_built_in(name)) names.push_back(std::move(name));
  }
  return names;
}

}  // namespace gridlock::toolchain::opencl
