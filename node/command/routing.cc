#include "node/command/routing.h"

#include "node/command/client.h"
#include "node/command/dispatcher.h"
#include "node/command/transaction.h"
#include "storage/effects/key.h"

namespace holdfast {
namespace {

int Joined(int a, int b) { return a == kNoSlot || a == b ? b : b == kNoSlot ? a : kCrossSlot; }

}  // namespace

ShardSet ShardsOf(const Dispatcher& dispatcher, const Command& command, Args args) {
  if (!command.NeedsShards()) return {};
  const Engine& engine = dispatcher.engine();
  // Where a request has one slot, scripts with keys and SORT's patterns are confined to that.
  const bool one_slot = dispatcher.slot_filter() != nullptr;
  const bool confined = one_slot && command.Has(kRunsScript);
  if ((command.Has(kAllShards) && !confined) || engine.shard_count() == 1) {
    return engine.all_shards();
  }
  if (command.one_key) return ShardSet(engine.ShardOfSlot(SlotOf(args[1])));

  KeyList keys;
  command.FindKeys(args, keys);
  if (confined ? keys.positions.empty() : keys.all_shards && !one_slot) return engine.all_shards();
  ShardSet shards;
  for (const uint32_t at : keys.positions) {
    shards.Add(engine.ShardOfSlot(SlotOf(args[at])));
    if (shards.size() == engine.shard_count()) break;
  }
  return shards;
}

ScriptReach ReachOfScript(const Dispatcher& dispatcher, int worker, const Command& command,
                          Args args) {
  ScriptReach reach;
  const bool known =
      dispatcher.engine().shard_count() > 1 && command.reach(command, args, worker, reach);
  if (!known || dispatcher.slot_filter() != nullptr) {
    reach.shards = ShardsOf(dispatcher, command, args);
  }
  if (!known) reach.in_order = reach.undeclared = true;
  return reach;
}

int SlotOfRequest(const Command& command, Args args) {
  const bool sharded = command.Has(kShardChannels);
  if (command.one_key || (sharded && command.channels == Channels::kPublishes)) {
    return SlotOf(args[1]);
  }
  int slot = kNoSlot;
  if (sharded && command.channels == Channels::kSubscribes) {
    for (const std::string_view channel : args.subspan(1)) slot = Joined(slot, SlotOf(channel));
  } else if (command.HasKeys()) {
    KeyList keys;
    command.FindKeys(args, keys);
    for (const uint32_t at : keys.positions) slot = Joined(slot, SlotOf(args[at]));
  }
  return slot;
}

int SlotOfRequest(const Client& client, const Command& command, Args args) {
  if (!command.Has(kRunsQueue)) return SlotOfRequest(command, args);
  int slot = kNoSlot;
  if (client.transaction == nullptr || client.transaction->failed) return slot;
  for (const Request& request : client.transaction->requests) {
    slot = Joined(slot, SlotOfRequest(request.command(), request.args()));
  }
  return slot;
}

}  // namespace holdfast
