#include "node/shard/routing.h"

#include "node/node.h"
#include "storage/keyspace/key.h"

namespace holdfast {

ShardSet ShardsOf(const Node& node, const Command& command, Args args) {
  if (!command.NeedsShards()) return {};
  if (command.Has(kAllShards) || node.shard_count() == 1) return node.all_shards();
  if (command.one_key) return ShardSet(node.ShardOfSlot(SlotOf(args[1])));
  KeyList keys;
  command.FindKeys(args, keys);
  if (keys.all_shards) return node.all_shards();
  ShardSet shards;
  for (const uint32_t at : keys.positions) {
    shards.Add(node.ShardOfSlot(SlotOf(args[at])));
    if (shards.size() == node.shard_count()) break;
  }
  return shards;
}

}  // namespace holdfast
