#pragma once

#include <cstdint>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "node/engine/owned_key.h"
#include "node/engine/shard_set.h"
#include "storage/effects/type.h"

namespace holdfast {

class Work;

// A request that waits for keys. It is simply run again, by whoever has just changed one of them.
// Its fields are set before it joins a line, and stay.
class Waiter {
 public:
  // Its place in the line for one key. For whoever has that key's shard.
  struct Place {
    OwnedKey key;
    std::list<std::pair<std::shared_ptr<Waiter>, Place*>>::iterator in_line = {};
    bool queued = false;
  };

  virtual ~Waiter() = default;

  // Runs it again unless it has ended, and returns whether the wait is over. `work` has its shards.
  bool Serve(Work& work) {
    const std::lock_guard lock(mutex_);
    return ended_ = ended_ || RunAgain(work);
  }
  // Any thread may call these two. The first is true for the one caller that ends the wait without
  // serving it.
  bool Cancel() {
    const std::lock_guard lock(mutex_);
    return !std::exchange(ended_, true);
  }
  bool ended() {
    const std::lock_guard lock(mutex_);
    return ended_;
  }

  ShardSet shards;  // Of all the request's keys, a destination included.
  std::vector<Place> places;
  Type type = Type::kList;  // A key wakes it only if it holds one of these.
  bool writes = false;
  bool runs_without_key = false;  // It is woken whatever the key holds, and when that is deleted.
  bool blocks_line = false;       // If it blocks again, so would those behind it.
  // It has several keys, which may lie on several shards. See LinkedKeys.
  bool linked = false;
  std::optional<uint64_t> destination_hash;
  // For a line that a ShardExtension keeps. It runs with the shards, some time after the wait
  // ended.
  std::function<void(Work&)> on_leave;

 private:
  // Sends the reply, or returns false if it blocks again.
  virtual bool RunAgain(Work& work) = 0;

  // Held while it runs again, so that no timeout ends the wait meanwhile.
  std::mutex mutex_;
  bool ended_ = false;
};

}  // namespace holdfast
