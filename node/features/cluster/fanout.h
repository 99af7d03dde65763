#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "base/worker.h"
#include "node/features/cluster/cluster.h"
#include "node/features/pubsub/relay.h"

namespace holdfast {

// Pub/sub beyond one group. A message goes to one node of each other group, which passes it to the
// rest of that group. Delivery is in order, and at most once. Any thread.
class Fanout {
 public:
  Fanout(Node& node, Cluster& cluster);
  void Stop();

  // For what a client publishes. Keyspace events stay in their group.
  void Send(Space space, std::string_view channel, std::string_view message, const Hold& hold);
  // Drops what waits for writes that will never commit.
  void DropUnsent() { relay_.Clear(); }
  // Ends the subscriptions to sharded channels whose slots have left, and tells the subscribers.
  void EndForeignSubscriptions();

 private:
  // A thread each, so that a group that does not answer delays no other.
  struct Outbox {
    std::vector<std::shared_ptr<const std::string>> packets;
    size_t bytes = 0;
    Worker worker;
  };

  void Enqueue(std::string packed);
  void Deliver(GroupId group, Outbox& outbox);

  Node& node_;
  Cluster& cluster_;
  Relay relay_;
  std::mutex mutex_;
  bool stopped_ = false;
  std::map<GroupId, Outbox> outboxes_;
};

}  // namespace holdfast
