// Client-side caching: who has read which keys, and must be told when they change.
#pragma once

#include <atomic>
#include <cstddef>
#include <set>
#include <string>

#include "node/engine/engine_observer.h"
#include "node/engine/per_shard.h"
#include "node/features/tracking/tracked_keys.h"
#include "node/features/tracking/trackers.h"

namespace holdfast {

class Dispatcher;

class Tracking final : private EngineObserver {
 public:
  explicit Tracking(Dispatcher& dispatcher);

  // These two are for the client's thread.
  // Gives the client a tracker unless it has one, and adds the prefixes.
  Tracker& Start(Client& client, Tracker::Mode mode, const std::set<std::string>& prefixes);
  static void Stop(Client& client);

  // Any thread.
  size_t key_count() const { return key_count_; }
  // Each key once for each of its readers.
  size_t CountItems() const;
  // Those that several trackers have count once.
  size_t CountPrefixes() const { return trackers_.CountPrefixes(); }

 private:
  void Flushed(Work& work) override;
  void Unloaded() override { trackers_.InvalidateAll(); }

  alignas(64) std::atomic<size_t> key_count_ = 0;
  alignas(64) PerShard<TrackedKeys> keys_;
  Trackers trackers_;
};

}  // namespace holdfast
