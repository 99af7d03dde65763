#include "node/features/cluster/fanout/fanout.h"

#include <functional>
#include <utility>

#include "node/command/client.h"
#include "node/engine/engine.h"
#include "node/engine/shard_worker.h"
#include "node/features/pubsub/broker.h"
#include "node/features/pubsub/pubsub.h"
#include "replication/group.h"

namespace holdfast {
namespace {

using namespace std::chrono_literals;

// Past this, a group that lags misses messages. Outboxes share their packets.
constexpr size_t kMaxWaitingBytes = size_t{64} << 20;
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
    : engine_(engine),
      cluster_(cluster),
      bus_(bus),
      pubsub_(pubsub),
      relay_(engine, [this](std::string packed) { Enqueue(std::move(packed)); }) {
  cluster.Observe(*this);
  pubsub.OnClientPublish(std::bind_front(&Fanout::Send, this));
  bus.Serve(Topic::kPublish, [&group, &pubsub](GroupId, std::string_view packed) {
    group->Broadcast(std::string(packed));
    pubsub.Receive(packed);
    return std::string();
  });
}

void Fanout::Stop() {
  {
    const std::lock_guard lock(mutex_);
    stopped_ = true;
  }
  for (auto& [group, outbox] : outboxes_) outbox.worker.Stop();
}

void Fanout::Send(Space space, std::string_view channel, std::string_view message,
                  const Hold& hold) {
  // A primary has told its replicas already.
  if (!engine_.leading()) pubsub_.relay().Send(space, channel, message, hold);
  if (space == Space::kChannels) relay_.Send(space, channel, message, hold);
}

void Fanout::Enqueue(std::string packed) {
  const auto packet = std::make_shared<const std::string>(std::move(packed));
  const ClusterState::View view = cluster_.view();
  const std::lock_guard lock(mutex_);
  for (const GroupInfo* group : view->map.Members()) {
    if (group->id == view->self || stopped_) continue;
    const auto [at, is_new] = outboxes_.try_emplace(group->id);
    Outbox& outbox = at->second;
    if (outbox.bytes > kMaxWaitingBytes) continue;
    outbox.packets.push_back(packet);
    outbox.bytes += packet->size();
    if (is_new) {
      outbox.worker.Start("publish", 1h, [this, id = group->id, &outbox] { Deliver(id, outbox); });
    }
    outbox.worker.Notify();
  }
}

void Fanout::Deliver(GroupId group, Outbox& outbox) {
  std::unique_lock lock(mutex_);
  const auto packets = std::exchange(outbox.packets, {});
  outbox.bytes = 0;
  lock.unlock();
  constexpr size_t kRequestBytes = size_t{1} << 20;
  for (auto next = packets.begin(); next != packets.end();) {
    std::string request;
    while (next != packets.end() && request.size() < kRequestBytes) request += **next++;
    if (!bus_.Ask(group, Topic::kPublish, request, kAnswerTimeout).ok()) return;
  }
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
