#include "cli/input_replay.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <array>

namespace gridlock::cli {
namespace {

bool has_input() {
  // A job in the background is stopped if it reads its terminal.
  if (isatty(STDIN_FILENO) != 0 && tcgetpgrp(STDIN_FILENO) != getpgrp()) return false;
  pollfd input{.fd = STDIN_FILENO, .events = POLLIN, .revents = 0};
  return poll(&input, 1, 0) > 0;
}

}  // namespace

Descriptor InputReplay::restart() {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) throw_errno("make", "a pipe");
  to_program_ = Descriptor(ends[1]);
  fcntl(to_program_.get(), F_SETFL, O_NONBLOCK);
  fed_ = 0;
  return Descriptor(ends[0]);
}

void InputReplay::feed() {
  while (to_program_) {
    if (fed_ < input_.size()) {
      const ssize_t count = write(to_program_.get(), input_.data() + fed_, input_.size() - fed_);
      if (count <= 0) return;
      fed_ += count;
    } else if (ended_) {
      to_program_ = Descriptor();
    } else if (has_input()) {
      std::array<char, 1 << 16> buffer;
      const ssize_t count = read(STDIN_FILENO, buffer.data(), buffer.size());
      ended_ = count <= 0;
      if (!ended_) input_.append(buffer.data(), count);
    } else {
      return;
    }
  }
}

}  // namespace gridlock::cli
