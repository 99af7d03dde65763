#pragma once

#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "replication/group_status.h"

namespace holdfast {

struct SentinelEvent {
  std::string channel;
  std::string message;

  bool operator==(const SentinelEvent&) const = default;
};

// Turns changes of a group's status into the events that Sentinel publishes. Any thread.
class SentinelEvents {
 public:
  // The events since the last call, in order.
  std::vector<SentinelEvent> Update(const GroupStatus& status, std::string_view group_name);

 private:
  std::mutex mutex_;
  GroupStatus last_;
  Address last_primary_{"?", 0};  // Kept through a time without a primary.
};

}  // namespace holdfast
