// Gives several runs the same standard input. It is read only as it comes, so a terminal, or a
// pipe that is never closed, holds nothing up.
#pragma once

#include <string>

#include "base/files.h"

namespace gridlock::cli {

class InputReplay {
 public:
  Descriptor restart();  // the input of the next run
  void feed();           // passes on what it can without waiting

 private:
  std::string input_;
  bool ended_ = false;
  std::size_t fed_ = 0;
  Descriptor to_program_;
};

}  // namespace gridlock::cli
