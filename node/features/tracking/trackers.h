#pragma once

#include <atomic>
#include <cstddef>
#include <set>
#include <shared_mutex>
#include <string>
#include <unordered_set>

#include "node/engine/per_shard.h"
#include "node/features/tracking/broadcast_keys.h"
#include "node/features/tracking/tracker.h"

namespace holdfast {

// The node's trackers. Its owner's thread adds and removes one; any thread may call the rest.
class Trackers {
 public:
  explicit Trackers(Engine& engine) : changes_(engine, *this) {}

  // One that it has already gets the mode, and these prefixes as well.
  void Add(Tracker& tracker, Tracker::Mode mode, const std::set<std::string>& prefixes);
  void Remove(const Tracker& tracker);

  bool has_broadcasts() const { return has_broadcasts_.load(std::memory_order_relaxed); }
  // One message for each tracker and prefix.
  void Broadcast(const ChangedKeys& changed) const;
  void InvalidateAll() const;
  size_t CountPrefixes() const;

 private:
  // With the lock held.
  void UpdateHasBroadcasts();

  mutable std::shared_mutex mutex_;
  std::unordered_set<const Tracker*> all_;
  std::unordered_set<const Tracker*> broadcasts_;
  std::atomic<bool> has_broadcasts_ = false;
  PerShard<BroadcastKeys> changes_;
};

}  // namespace holdfast
