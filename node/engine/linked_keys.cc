#include "node/engine/linked_keys.h"

#include "node/engine/engine.h"
#include "node/engine/blocking.h"

namespace holdfast {

template <typename Change>
void LinkedKeys::Update(uint64_t hash, const Change& change) {
  Links& links = links_[hash];
  chained_ -= int{links.chained()};
  change(links);
  chained_ += int{links.chained()};
  if (links.waiters == 0 && links.feeders == 0) links_.erase(hash);
}

void LinkedKeys::Count(const Node& node, const Waiter& waiter, int step) {
  const Command& command = waiter.request.command();
  if (node.shard_count() == 1 || node.cluster() != nullptr || command.one_key) return;
  KeyList keys;
  command.FindKeys(waiter.request.args(), keys);
  if (keys.positions.size() == 1) return;
  // A key that it does not wait for is its destination.
  const bool moves = keys.positions.size() > waiter.places.size();

  const std::lock_guard lock(mutex_);
  for (const Waiter::Place& place : waiter.places) {
    filter_[place.key.hash % kFilterSize].fetch_add(step, std::memory_order_relaxed);
    Update(place.key.hash, [&](Links& links) {
      if (links.waiters == 0) links.shards = {};
      links.shards.Add(waiter.shards);
      links.waiters += step;
      if (moves) links.movers += step;
    });
  }
  if (moves) {
    Update(HashBytes(waiter.request.args()[keys.positions.back()]),
           [&](Links& links) { links.feeders += step; });
  }
  if (empty() != links_.empty()) any_ = !links_.empty();
}

bool LinkedKeys::Look(const Node& node, uint64_t hash, ShardSet& shards) const {
  const std::lock_guard lock(mutex_);
  const auto found = links_.find(hash);
  if (found == links_.end() || found->second.waiters == 0) return false;
  // An element that is moved to a linked key may travel on from there, to any shard.
  const bool may_travel = found->second.movers != 0 && chained_ != 0;
  shards.Add(may_travel ? node.all_shards() : found->second.shards);
  return true;
}

}  // namespace holdfast
