// What gridlock hands a program in place of machine code that was compiled or linked at run time:
// PTX, in one or more parts, with the sources that were strings. It is one text, whose additions
// are comments, so it outlasts a program's own cache, and a real driver loads one of a single part.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace gridlock::ptx {

using SourceTexts = std::map<std::string, std::string>;  // by name

struct Bundle {
  std::vector<std::string> parts{};
  SourceTexts sources{};

  void add(Bundle other);
  // Adds a part, with those of the sources that its .file directives name. One that is in no such
  // file gets its digest in its name, since programs give many strings the same name.
  void add(std::string_view part, const SourceTexts& strings);
};

std::string pack(const Bundle& bundle);
// Plain PTX is a bundle of one part.
Bundle unpack(std::string_view text);

}  // namespace gridlock::ptx
