#include "node/features/cluster/fanout.h"

#include <utility>

#include "node/command/client.h"
#include "node/engine/engine.h"
#include "node/features/pubsub/broker.h"
#include "node/engine/shard_worker.h"
#include "replication/group.h"

namespace holdfast {
namespace {

using namespace std::chrono_literals;

// Past this, a group that lags misses messages. Outboxes share their packets.
constexpr size_t kMaxWaitingBytes = size_t{64} << 20;
constexpr auto kAnswerTimeout = 3s;

void EndSubscriptionsOutside(const SlotSet& owned, Client& client, Reply& reply) {
  const Subscriptions::Names& names = client.subscriptions.names(Space::kShardChannels);
  for (const std::string& name : std::vector(names.begin(), names.end())) {
    if (owned.Has(SlotOf(name))) continue;
    client.worker.node().broker().Unsubscribe(client, Space::kShardChannels, name);
    reply.Push(3);
    reply.Bulk("sunsubscribe");
    reply.Bulk(name);
    reply.Integer(static_cast<int64_t>(client.subscriptions.count(Space::kShardChannels)));
  }
}

}  // namespace

Fanout::Fanout(Node& node, Cluster& cluster)
    : node_(node),
      cluster_(cluster),
      relay_(node, [this](std::string packed) { Enqueue(std::move(packed)); }) {
  cluster.Serve(Topic::kPublish, [&node](GroupId, std::string_view packed) {
    node.group().Broadcast(std::string(packed));
    node.relay().Receive(packed);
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
  if (!node_.leading()) node_.relay().Send(space, channel, message, hold);
  if (space == Space::kChannels) relay_.Send(space, channel, message, hold);
}

void Fanout::Enqueue(std::string packed) {
  const auto packet = std::make_shared<const std::string>(std::move(packed));
  const Cluster::View view = cluster_.view();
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
    if (!cluster_.Ask(group, Topic::kPublish, request, kAnswerTimeout).ok()) return;
  }
}

void Fanout::EndForeignSubscriptions() {
  const Cluster::View view = cluster_.view();
  const auto end = [view](Client& client, Reply& reply) {
    EndSubscriptionsOutside(view->owned, client, reply);
  };
  for (const int index : node_.all_shards()) {
    ShardWorker& worker = node_.worker(index);
    worker.loop().Post([&worker, end] {
      worker.ForEachClient([&](Client& client) {
        if (client.subscriptions.count(Space::kShardChannels) != 0) client.Send({.write = end});
      });
    });
  }
}

}  // namespace holdfast
