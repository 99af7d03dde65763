#include "node/engine/linked_keys.h"

#include "node/engine/waiter.h"

namespace holdfast {

template <typename Change>
void LinkedKeys::Update(uint64_t hash, const Change& change) {
  Links& links = links_[hash];
  chained_ -= int{links.chained()};
  change(links);
  chained_ += int{links.chained()};
  if (links.waiters == 0 && links.feeders == 0) links_.erase(hash);
}

void LinkedKeys::Count(const Waiter& waiter, int step) {
  if (!waiter.linked) return;
  const bool moves = waiter.destination_hash.has_value();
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
    Update(*waiter.destination_hash, [&](Links& links) { links.feeders += step; });
  }
  if (empty() != links_.empty()) any_ = !links_.empty();
}

bool LinkedKeys::Look(uint64_t hash, const ShardSet& all, ShardSet& shards) const {
  const std::lock_guard lock(mutex_);
  const auto found = links_.find(hash);
  if (found == links_.end() || found->second.waiters == 0) return false;
  // An element that is moved to a linked key may travel on from there, to any shard.
  const bool may_travel = found->second.movers != 0 && chained_ != 0;
  shards.Add(may_travel ? all : found->second.shards);
  return true;
}

}  // namespace holdfast
