#include "node/command/blocked_command.h"

#include "node/command/client.h"
#include "node/command/routing.h"
#include "node/command/runner.h"
#include "node/engine/shard.h"
#include "node/engine/shard_worker.h"

namespace holdfast {

BlockedCommand::BlockedCommand(Client& owner, const Command& command, Args args, int64_t wait_ms)
    : client(owner.shared_from_this()), request(command, args), timeout_ms(wait_ms) {
  shards = ShardsOf(owner.dispatcher, command, args);
  writes = command.Has(kWrite);
}

bool BlockedCommand::RunAgain(Work& work) {
  auto reply = std::make_shared<Reply>();
  if (!Runner(client->dispatcher, work).RunAgain(*this, *reply)) return false;
  client->Send({.write = [reply](Client&, Reply& out) { out.Append(*reply); },
                .hold = work.HoldSoFar(),
                .answers = true});
  return true;
}

void SetAlarm(const std::shared_ptr<BlockedCommand>& blocked, int64_t ms) {
  if (blocked == nullptr) return;
  ShardWorker& worker = blocked->client->worker;
  const auto wake_keys = [blocked](Work& work) {
    for (const Waiter::Place& place : blocked->places) {
      if (work.ShardOf(place.key).blocked().Changed(place.key)) work.NoteReady();
    }
    if (!work.ticket().paused) work.ServeBlocked();
  };
  worker.loop().Post([&worker, blocked, ms, wake_keys] {
    if (blocked->client->waiter() != blocked) return;
    blocked->alarm = worker.loop().After(ms, [&worker, shards = blocked->shards, wake_keys] {
      worker.engine().scheduler().Submit(&worker, Job::Kind::kBorrow, shards, wake_keys);
    });
  });
}

}  // namespace holdfast
