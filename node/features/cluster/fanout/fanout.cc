#include "node/features/cluster/fanout/fanout.h"

#include <chrono>
#include <string>

#include "node/command/client.h"
#include "node/engine/engine.h"
#include "node/engine/shard_worker.h"
#include "node/features/pubsub/broker.h"
#include "node/features/pubsub/pubsub.h"
#include "replication/group.h"

namespace holdfast {
namespace {

using namespace std::chrono_literals;

constexpr auto kAnswerTimeout = 3s;

void EndSubscriptionsOutside(Broker& broker, const SlotSet& owned, Client& client, Reply& reply) {
  const Subscriptions::Names& names = client.subscriptions.names(Space::kShardChannels);
  for (const std::string& name : std::vector(names.begin(), names.end())) {
    if (owned.Has(SlotOf(name))) continue;
    broker.Unsubscribe(client, Space::kShardChannels, name);
    reply.Push(3);
    reply.Bulk("sunsubscribe");
    reply.Bulk(name);
    reply.Integer(static_cast<int64_t>(client.subscriptions.count(Space::kShardChannels)));
  }
}

}  // namespace

Fanout::Fanout(Engine& engine, GroupHandle& group, ClusterState& cluster, Bus& bus, PubSub& pubsub)
    : engine_(engine), cluster_(cluster), bus_(bus), pubsub_(pubsub) {
  cluster.Observe(*this);
  pubsub.set_other_groups(*this);
  bus.Serve(Topic::kPackets, [&group](GroupId, std::string_view batch) -> Result<std::string> {
    TRY(group->messages().TakeFromGroup(batch));
    return std::string();
  });
  bus.Serve(Topic::kPublish, [&group, &pubsub](GroupId, std::string_view packed) {
    group->Broadcast(std::string(packed));
    pubsub.Receive(packed);
    return std::string();
  });
}

std::vector<OtherGroups::Entry> Fanout::List() {
  const ClusterState::View view = cluster_.view();
  std::vector<Entry> groups;
  for (const GroupInfo* group : view->map.Members()) {
    if (group->id != view->self) groups.push_back({group->id, group->down});
  }
  return groups;
}

Status Fanout::Send(uint64_t group, std::string_view batch) {
  return bus_.Ask(group, Topic::kPackets, batch, kAnswerTimeout).status();
}

Status Fanout::SendPlain(uint64_t group, std::string_view packets) {
  return bus_.Ask(group, Topic::kPublish, packets, kAnswerTimeout).status();
}

void Fanout::SlotsLeft() {
  const ClusterState::View view = cluster_.view();
  const auto end = [this, view](Client& client, Reply& reply) {
    EndSubscriptionsOutside(pubsub_.broker(), view->owned, client, reply);
  };
  for (const int index : engine_.all_shards()) {
    ShardWorker& worker = engine_.worker(index);
    worker.loop().Post([&worker, end] {
      worker.ForEachSession([&](Session& session) {
        auto& client = static_cast<Client&>(session);
        if (client.subscriptions.count(Space::kShardChannels) != 0) client.Send({.write = end});
      });
    });
  }
}

}  // namespace holdfast
