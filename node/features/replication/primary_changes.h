#pragma once

#include <cstdint>
#include <deque>
#include <mutex>
#include <optional>

#include "node/engine/engine_observer.h"
#include "replication/group_status.h"

namespace holdfast {

// The primaries that this node has seen since it started. Any thread.
class PrimaryChanges final : public EngineObserver {
 public:
  struct Change {
    int64_t unix_ms = 0;
    uint64_t term = 0;
    Address primary;
    std::optional<Address> former;
    int64_t gap_ms = 0;  // For how long this node knew of no primary.
  };

  void StatusChanged(const GroupStatus& status) override;
  // The newest first.
  std::deque<Change> Latest() const;
  uint64_t failovers() const;
  // Since the link to a primary last went down, if it has ever been up.
  std::optional<int64_t> LinkDownMs() const;

 private:
  mutable std::mutex mutex_;
  std::deque<Change> changes_;
  std::optional<int64_t> lost_at_ms_;
  uint64_t failovers_ = 0;
  bool linked_ = false;
  std::optional<int64_t> unlinked_at_ms_;
};

}  // namespace holdfast
