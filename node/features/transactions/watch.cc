#include "node/features/transactions/watch.h"

#include "node/engine/engine.h"
#include "node/engine/shard.h"
#include "node/engine/shard_worker.h"
#include "node/engine/work.h"

namespace holdfast {

void EndWatch(ShardWorker& worker, std::shared_ptr<Watch> watch) {
  if (watch == nullptr) return;
  const ShardSet shards = watch->shards;
  worker.node().scheduler().Submit(&worker, Job::Kind::kBorrow, shards,
                                   [watch = std::move(watch)](Work& work) {
                                     for (const Key key : watch->keys)
                                       work.ShardOf(key).watches().Remove(key, *watch);
                                   });
}

void WatchTable::Add(const Key& key, Watch& watch) {
  watches_[OwnedKey(key)].insert(&watch);
  key_count_ = watches_.size();
}

void WatchTable::Remove(const Key& key, Watch& watch) {
  const auto found = watches_.find(key);
  if (found == watches_.end()) return;
  found->second.erase(&watch);
  if (found->second.empty()) watches_.erase(found);
  key_count_ = watches_.size();
}

void WatchTable::Changed(const Key& key) {
  const auto found = watches_.find(key);
  if (found == watches_.end()) return;
  for (Watch* watch : found->second) watch->changed = true;
  watches_.erase(found);
  key_count_ = watches_.size();
}

void WatchTable::ChangedIf(const std::function<bool(const Key&)>& changed) {
  for (const auto& [key, watches] : watches_) {
    if (!changed(key)) continue;
    for (Watch* watch : watches) watch->changed = true;
  }
}

}  // namespace holdfast
