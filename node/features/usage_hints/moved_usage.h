#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <string_view>

#include "base/worker.h"
#include "node/engine/per_shard.h"
#include "node/features/cluster/record/cluster_state.h"
#include "node/features/usage_hints/hint_batch.h"
#include "node/features/usage_hints/traffic.h"

namespace holdfast {

class Cluster;

// Sends the usage of moved keys after them. The source's primary notes each key's as it deletes the
// key, when the target has all of them and no read can still come here. Any thread.
class MovedUsage final : private ClusterObserver {
 public:
  // In Cluster mode, before any worker runs.
  MovedUsage(Engine& engine, Cluster& cluster, HintTraffic& traffic);

  void Start();
  // After the group has stopped.
  void Stop() { worker_.Stop(); }

 private:
  class Departures final : private ShardExtension {
   public:
    Departures(Shard& owner, MovedUsage& moved) : ShardExtension(owner), moved_(moved) {}

    void Expect(const SlotSet& slots, GroupId target);

   private:
    void Changed(Work& work, const Key& key) override;
    void TurnEnds(Work& /*work*/, std::string_view /*effects*/) override { Flush(); }
    bool Step(Work& work) override;
    void Listen(bool wanted);
    void Flush();

    MovedUsage& moved_;
    bool listening_ = false;
    SlotSet slots_;
    GroupId target_ = 0;
    HintWriter writer_;
  };

  void OwnedChanged(Work& work, const SlotSet& gained, const SlotSet& lost) override;
  // Drops the batch if too much is waiting.
  void Queue(GroupId target, std::string_view batch);
  void Send();

  Cluster& cluster_;
  HintTraffic& traffic_;
  PerShard<Departures> departures_;
  std::mutex mutex_;
  std::map<GroupId, std::string> waiting_;
  size_t waiting_bytes_ = 0;
  Worker worker_;
};

}  // namespace holdfast
