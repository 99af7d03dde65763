#include "node/features/pubsub/wakeups.h"

#include <span>
#include <utility>

#include "node/command/client.h"
#include "node/engine/engine.h"
#include "node/engine/shard_worker.h"

namespace holdfast {
namespace {

void LetProceed(std::span<const std::shared_ptr<Client>> clients) {
  for (const auto& client : clients) {
    client->worker.RunWaitingParts();
    client->Proceed();
  }
}

}  // namespace

Wakeups::Wakeups(ShardWorker& worker)
    : worker_(worker), by_worker_(worker.engine().shard_count()) {}

void Wakeups::Add(Client& client) {
  by_worker_[client.worker.index()].push_back(client.shared_from_this());
  if (!std::exchange(posted_, true)) worker_.loop().Post([this] { WakeAll(); });
}

void Wakeups::WakeAll() {
  posted_ = false;
  const Clients own = std::exchange(by_worker_[worker_.index()], {});
  for (Clients& others : by_worker_) {
    if (others.empty()) continue;
    EventLoop& loop = others.front()->worker.loop();
    loop.Post([clients = std::exchange(others, {})] { LetProceed(clients); });
  }
  LetProceed(own);
}

}  // namespace holdfast
