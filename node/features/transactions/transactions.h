#pragma once

#include <cstddef>

#include "node/engine/per_shard.h"
#include "node/features/transactions/watch_table.h"

namespace holdfast {

class Dispatcher;

// What the node keeps for transactions: the watched keys of each shard. A queue is its client's.
class Transactions {
 public:
  explicit Transactions(Dispatcher& dispatcher);

  // A change of the key breaks the watch from now on. The work has the key's shard.
  void WatchKey(Work& work, const Key& key, Watch& watch);
  // Any thread.
  size_t CountWatchedKeys() const;

 private:
  PerShard<WatchTable> tables_;
};

}  // namespace holdfast
