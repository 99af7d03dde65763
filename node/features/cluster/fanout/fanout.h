#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "node/features/cluster/bus/bus.h"
#include "node/features/cluster/record/cluster_state.h"
#include "node/features/group_handle.h"
#include "replication/group_messages.h"

namespace holdfast {

class PubSub;

// Pub/sub beyond one group. A message goes to one node of each other group, which passes it to the
// rest of that group. Any thread.
class Fanout final : private ClusterObserver, private OtherGroups {
 public:
  Fanout(Engine& engine, GroupHandle& group, ClusterState& cluster, Bus& bus, PubSub& pubsub);

 private:
  // Ends the subscriptions to sharded channels whose slots have left, and tells the subscribers.
  void SlotsLeft() override;

  std::vector<Entry> List() override;
  Status Send(uint64_t group, std::string_view batch) override;
  Status SendPlain(uint64_t group, std::string_view packets) override;

  Engine& engine_;
  ClusterState& cluster_;
  Bus& bus_;
  PubSub& pubsub_;
};

}  // namespace holdfast
