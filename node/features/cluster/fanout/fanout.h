#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "base/worker.h"
#include "node/features/cluster/bus/bus.h"
#include "node/features/cluster/record/cluster_state.h"
#include "node/features/group_handle.h"
#include "node/features/pubsub/relay.h"

namespace holdfast {

class PubSub;

// Pub/sub beyond one group. A message goes to one node of each other group, which passes it to the
// rest of that group. Delivery is in order, and at most once. Any thread.
class Fanout final : private ClusterObserver {
 public:
  Fanout(Engine& engine, GroupHandle& group, ClusterState& cluster, Bus& bus, PubSub& pubsub);
  void Stop();

 private:
  // A thread each, so that a group that does not answer delays no other.
  struct Outbox {
    std::vector<std::shared_ptr<const std::string>> packets;
    size_t bytes = 0;
    Worker worker;
  };

  // Ends the subscriptions to sharded channels whose slots have left, and tells the subscribers.
  void SlotsLeft() override;

  // For what a client publishes. Keyspace events stay in their group.
  void Send(Space space, std::string_view channel, std::string_view message, const Hold& hold);
  void Enqueue(std::string packed);
  void Deliver(GroupId group, Outbox& outbox);

  Engine& engine_;
  ClusterState& cluster_;
  Bus& bus_;
  PubSub& pubsub_;
  Relay relay_;
  std::mutex mutex_;
  bool stopped_ = false;
  std::map<GroupId, Outbox> outboxes_;
};

}  // namespace holdfast
