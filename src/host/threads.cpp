#include "host/threads.h"

#include <pthread.h>

#include <filesystem>
#include <fstream>
#include <string>

namespace gridlock::host {
namespace {

constexpr std::string_view kOwnPrefix = "gridlock-";
constexpr std::size_t kLongestName = 15;

}  // namespace

void name_own_thread(std::string_view job) {
  const std::string name = std::string(kOwnPrefix).append(job).substr(0, kLongestName);
  pthread_setname_np(pthread_self(), name.c_str());
}

unsigned count_program_threads() {
  unsigned threads = 0;
  std::error_code no_list;
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task", no_list)) {
    std::string name;
    std::getline(std::ifstream(task.path() / "comm"), name);
    threads += name.starts_with(kOwnPrefix) ? 0 : 1;
  }
  return threads;
}

}  // namespace gridlock::host
