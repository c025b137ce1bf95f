// Dynamic parallelism: the work that kernels give to the device. Here it is only written down, so
// that an attempt can be undone. The device runs it once the launch has ended.
#pragma once

#include <map>
#include <vector>

#include "isa/site.h"
#include "machine/launch.h"

namespace gridlock::machine {

struct DeviceCommand {
  enum class Kind : u8 { kLaunch, kCopy, kFill, kRecordEvent, kWaitForEvent };
  static constexpr u64 kTailStream = 3;

  Kind kind = Kind::kLaunch;
  u32 grid = 0;  // of the run
  const Site* site = nullptr;
  u64 stream = 0;  // the default stream of each block has a number of its own
  // The call releases through this word, which tells the checks what came before it.
  memory::Address flag = 0;
  Launch launch{};
  memory::Address to = 0;  // or the event
  u64 from = 0;            // or the byte to fill with
  u64 bytes = 0;
};

struct DeviceQueue {
  // Of the workspace that holds the flags, and the arguments of launches.
  static constexpr u64 kWorkspaceBytes = 64 << 20;

  std::vector<DeviceCommand> commands{};
  std::map<memory::Address, Launch> prepared{};  // by the buffer for their arguments
  std::map<u64, u32> last_errors{};              // by thread
  u64 workspace_used = 0;
  u64 last_handle = 0x100;  // of streams and events; above the built-in ones
};

}  // namespace gridlock::machine
