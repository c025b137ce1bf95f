#include "conformance/case.h"

#include <fmt/core.h>

#include <algorithm>

namespace gridlock::conformance {
namespace {

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> pieces(1);
  for (const char c : text) {
    if (c == separator) {
      pieces.emplace_back();
    } else {
      pieces.back() += c;
    }
  }
  return pieces;
}

std::vector<std::string> expand(const std::string& pattern) {
  const std::size_t open = pattern.find('<'), close = pattern.find('>');
  if (open == std::string::npos) return {pattern};
  std::vector<std::string> all;
  for (const std::string& choice : split(pattern.substr(open + 1, close - open - 1), '|')) {
    for (const std::string& rest : expand(pattern.substr(close + 1))) {
      all.push_back(fmt::format("{}{}{}", pattern.substr(0, open), choice, rest));
    }
  }
  return all;
}

std::vector<std::string> domains_in(std::string_view list, const std::string& code) {
  std::vector<std::string> types = split(code.substr(0, code.find(' ')), '.');
  std::erase_if(types, [](const std::string& word) { return !ptx::type_named(word); });
  std::vector<std::string> domains;
  for (const std::string& word : split(list, ' ')) {
    if (word.empty()) continue;
    const std::vector<std::string> parts = split(word, '*');
    const std::string& domain = parts[0] == "T"   ? types.back()
                                : parts[0] == "D" ? types.front()
                                                  : parts[0];
    domains.insert(domains.end(), parts.size() > 1 ? std::stoi(parts[1]) : 1, domain);
  }
  return domains;
}

unsigned register_bits(std::string_view domain) {
  return std::max(8 * ptx::size_of(type_of(domain)), 16U);
}

std::string kernel_for(const Case& test, std::size_t number) {
  std::string loads, stores;
  for (std::size_t i = 0; i < test.sources.size(); ++i) {
    const char* const load =
        test.sources[i] == "pred"
            ? ".reg .pred s{0}; ld.global.b32 word, [from+{2}]; setp.ne.b32 s{0}, word, 0;\n"
            : ".reg .b{1} s{0}; ld.global.b{1} s{0}, [from+{2}];\n";
    loads +=
        fmt::format(fmt::runtime(load), i, register_bits(test.sources[i]), 8 * i * test.threads);
  }
  for (std::size_t i = 0; i < test.results.size(); ++i) {
    const bool is_predicate = test.results[i] == "pred";
    const unsigned bits = register_bits(test.results[i]);
    const char* const store = is_predicate
                                  ? "selp.b32 word, 1, 0, d{0}; st.global.b32 [to+{2}], word;\n"
                                  : "st.global.b{1} [to+{2}], d{0};\n";
    loads += is_predicate ? fmt::format(".reg .pred d{};\n", i)
                          : fmt::format(".reg .b{} d{};\n", bits, i);
    stores += fmt::format(fmt::runtime(store), i, bits, 8 * i * test.threads);
  }
  return fmt::format(R"(
.visible .entry case{}(.param .u64 p0, .param .u64 p1, .param .u64 p2) {{
.reg .b32 thread, word, tile;
.reg .b64 inputs, from, to, cell;
ld.param.u64 inputs, [p0]; ld.param.u64 to, [p1]; ld.param.u64 cell, [p2];
mov.u32 thread, %tid.x; mov.u32 tile, tile_memory;
mad.wide.u32 from, thread, 8, inputs; mad.wide.u32 to, thread, 8, to;
mad.wide.u32 cell, thread, 16, cell;
{}{{ {}; }}
{}ret;
}}
)",
                     number, loads, test.code, stores);
}

}  // namespace

void Cases::add(std::string_view pattern, std::string_view signature, Tolerance tolerance,
                std::uint32_t threads) {
  const std::vector<std::string> sides = split(signature, '=');
  for (const std::string& code : expand(std::string(pattern))) {
    Case test{code, domains_in(sides.at(0), code), domains_in(sides.at(1), code), tolerance,
              threads};
    if (code.find(' ') == std::string::npos) {
      test.code += " d0";
      for (std::size_t i = 0; i < test.sources.size(); ++i) test.code += fmt::format(", s{}", i);
    }
    cases_.push_back(std::move(test));
  }
}

std::vector<Case> all_cases() {
  std::vector<Case> all;
  for (const Cases& family : {integer_cases(), float_cases(), conversion_cases(), video_cases(),
                              matrix_cases(), warp_cases(), atomic_cases()}) {
    all.insert(all.end(), family.all().begin(), family.all().end());
  }
  return all;
}

std::string register_list(std::string_view prefix, unsigned first, unsigned count) {
  std::string list;
  for (unsigned i = 0; i < count; ++i)
    list += fmt::format("{}{}{}", i == 0 ? "{" : ", ", prefix, first + i);
  return list + "}";
}

std::string module_for(const std::vector<Case>& cases) {
  std::string text =
      ".version 8.7\n.target sm_90\n.address_size 64\n.shared .align 128 .b8 tile_memory[8192];\n";
  for (std::size_t i = 0; i < cases.size(); ++i) text += kernel_for(cases[i], i);
  return text;
}

}  // namespace gridlock::conformance
