// The host's pageable memory, while transfers that don't block use it. No page of it can be
// protected, so this compares hashes. It finds a host that changes a source too early: before it
// has next waited or polled for anything. It misses later changes, and early uses of a target.
#pragma once

#include <algorithm>
#include <functional>
#include <string_view>
#include <utility>
#include <vector>

#include "check/conflict.h"

namespace gridlock::check {

class TransferBuffers {
 public:
  using HasEnded = std::function<bool()>;

  void add_source(std::string_view bytes, HasEnded has_ended, const StreamOperation& transfer,
                  memory::HostLine called_at) {
    sources_.push_back(
        {{bytes, std::move(has_ended)}, hash(bytes), transfer, std::move(called_at)});
  }
  void add_target(std::string_view bytes, HasEnded has_ended) {
    targets_.push_back({bytes, std::move(has_ended)});
  }

  // The host is about to wait or poll. Reports each source that it has changed.
  void check(const std::function<void(const Conflict&)>& report) {
    for (Source& source : std::exchange(sources_, {})) {
      const std::string_view bytes = source.buffer.bytes;
      if (source.buffer.has_ended() || hash(bytes) == source.hash || is_target(bytes)) continue;
      source.transfer.called_at = &source.called_at;
      report({access_by(source.transfer, {}, false), access_by_host({}, true)});
    }
    std::erase_if(targets_, [](const Buffer& target) { return target.has_ended(); });
  }

 private:
  struct Buffer {
    std::string_view bytes;
    HasEnded has_ended;
  };
  struct Source {
    Buffer buffer;
    std::size_t hash;
    StreamOperation transfer;
    memory::HostLine called_at;
  };

  static std::size_t hash(std::string_view bytes) { return std::hash<std::string_view>()(bytes); }

  // Then a change may be the work of another transfer, which is in order.
  bool is_target(std::string_view bytes) const {
    return std::ranges::any_of(targets_, [&](const Buffer& target) {
      return std::max(bytes.begin(), target.bytes.begin()) <
             std::min(bytes.end(), target.bytes.end());
    });
  }

  std::vector<Source> sources_;
  std::vector<Buffer> targets_;
};

}  // namespace gridlock::check
