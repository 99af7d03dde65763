#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <set>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "base/relaxed.h"
#include "node/engine/owned_key.h"
#include "node/engine/shard_set.h"

namespace holdfast {

class ShardWorker;

// The keys that one client watches, from its first WATCH to its EXEC or UNWATCH.
struct Watch {
  std::unordered_set<OwnedKey, KeyHash, KeyEqual> keys;
  std::set<std::pair<std::string, int64_t>> guards;  // LOCK.GUARD: names and tokens.
  ShardSet shards;
  std::atomic<bool> changed = false;  // Set from any thread.
};

// Takes a watch out of the shards' tables, some time later. Null is fine.
void EndWatch(ShardWorker& worker, std::shared_ptr<Watch> watch);

// Who watches the keys of one shard. For whoever has the shard.
class WatchTable {
 public:
  bool empty() const { return watches_.empty(); }
  // Any thread.
  size_t key_count() const { return key_count_; }
  void Add(const Key& key, Watch& watch);
  void Remove(const Key& key, Watch& watch);
  void Changed(const Key& key);
  void ChangedIf(const std::function<bool(const Key&)>& changed);

 private:
  std::unordered_map<OwnedKey, std::unordered_set<Watch*>, KeyHash, KeyEqual> watches_;
  Relaxed<size_t> key_count_;
};

}  // namespace holdfast
