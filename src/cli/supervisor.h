// Sees to it that nothing is left behind, however gridlock ends.
#pragma once

#include <sys/types.h>

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

namespace gridlock::cli {

// Runs `work` in a child process, with a temporary folder, and gives its exit code. Each of the
// two watches the other: when one dies, the other kills every descendant and removes the folder.
// Ctrl-C, SIGTERM and SIGHUP kill the descendants of `work`, and leave it to write its report.
int supervise(const std::function<int(const std::filesystem::path&)>& work);

bool interrupted();

struct Descendant {
  pid_t id = 0;
  std::string name;
  bool is_busy = false;  // it waits for nothing but a core or a disk
};

// Those that are alive, orphans too.
std::vector<Descendant> descendants();

// Orphans too. It returns when they are dead; collecting their statuses is left to the caller.
void kill_descendants();

}  // namespace gridlock::cli
