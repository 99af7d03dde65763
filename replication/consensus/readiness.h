#pragma once

#include <cstdint>

namespace holdfast {

// How fit a node is to be primary, from the best down. The numbers are sent to peers. A release
// that sends none counts as ready.
enum class Readiness : uint8_t {
  kReady = 0,
  kNoRoom = 1,      // It could serve at once, but has more data than its `maxmemory` allows.
  kBusy = 2,        // Long work has its shards, or it is slow to apply the log or to change roles.
  kLoading = 3,     // It takes entries and votes, but serves no data.
  kDiskFailed = 4,  // It takes no part in its group.
};

}  // namespace holdfast
