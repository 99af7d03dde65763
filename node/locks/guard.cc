#include "node/locks/guard.h"

#include <memory>

#include "node/client/client.h"
#include "node/locks/lock_table.h"
#include "node/node.h"
#include "node/shard/shard.h"
#include "node/shard/shard_worker.h"
#include "node/shard/watch.h"
#include "node/shard/work.h"

namespace holdfast {
namespace {

Watch& WatchOf(Client& client) {
  if (client.watch == nullptr) client.watch = std::make_shared<Watch>();
  return *client.watch;
}

}  // namespace

void AddGuard(Work& work, Client& client, const Key& lock, int64_t token) {
  Watch& watch = WatchOf(client);
  watch.guards.emplace(lock.name, token);
  watch.shards.Add(work.node().ShardOfSlot(lock.slot()));
}

bool GuardsHold(Work& work, const Watch& watch) {
  for (const auto& [name, token] : watch.guards) {
    if (!work.ShardOf(Key(kLockDb, name)).locks().IsHeldBy(work, name, token)) {
      work.worker().stats().Add(Counter::kGuardRefusals);
      return false;
    }
  }
  return true;
}

void NoteFailure(Client& client, const Command& command) {
  if (command.name != "lock.guard") return;
  Watch& watch = WatchOf(client);
  watch.changed = true;
  // The job that ends a watch needs a shard to run on.
  watch.shards.Add(client.worker.index());
}

}  // namespace holdfast
