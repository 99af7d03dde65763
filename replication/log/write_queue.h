#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <vector>

#include "replication/consensus/core.h"
#include "storage/durable/store.h"

namespace holdfast {

// The core's writes on their way to the disk: those that are not written yet, and the newest one
// whose sync was put off. Needs its owner's lock.
class WriteQueue {
 public:
  struct Write {
    uint64_t sequence;
    uint64_t bytes;
    Store::Change change;
  };
  struct Batch {
    std::vector<Write> writes;
    uint64_t bytes = 0;

    uint64_t last_sequence() const { return writes.back().sequence; }
  };

  // For the next write that adopts a snapshot.
  void Stage(const SnapshotInfo& snapshot) { staged_ = snapshot; }
  const Write& Push(const consensus::Write& write, consensus::Index commit_index);
  // Anything else has to be synced at once.
  bool HoldsOnlyEffects() const;
  // The oldest writes, as many as one sync should cover.
  Batch TakeBatch();
  // The batch is written and not synced. Returns whether so much is that a sync is due.
  bool Defer(const Batch& batch);
  // The sequence number that a sync would now cover, or zero.
  uint64_t TakeDeferred();
  void Clear();

 private:
  std::deque<Write> queue_;  // The core's flow control and the uncommitted cap bound it.
  std::optional<SnapshotInfo> staged_;
  uint64_t deferred_sequence_ = 0;
  uint64_t deferred_bytes_ = 0;
};

}  // namespace holdfast
