#pragma once

#include <cstddef>
#include <cstdint>

#include "node/engine/per_shard.h"
#include "node/features/locks/lock_table.h"

namespace holdfast {

class Dispatcher;

struct LockCounts {
  size_t locks = 0;
  size_t holders = 0;
  size_t waiters = 0;
};

// The node's locks: a table for each shard.
class Locks {
 public:
  explicit Locks(Dispatcher& dispatcher);

  // For the work that has the shard.
  LockTable& table(int shard) { return tables_[shard]; }
  LockTable& TableOf(const Work& work, const Key& key) { return tables_.Of(work, key); }

  // Of all shards. Any thread.
  LockCounts Counts() const;
  uint64_t Total(LockCounter counter) const;
  void ResetTotals();

 private:
  PerShard<LockTable> tables_;
};

}  // namespace holdfast
