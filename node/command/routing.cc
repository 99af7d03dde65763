#include "node/command/routing.h"

#include "node/engine/engine.h"
#include "storage/effects/key.h"

namespace holdfast {

ShardSet ShardsOf(const Node& node, const Command& command, Args args) {
  if (!command.NeedsShards()) return {};
  // In a cluster, scripts with keys and SORT's patterns are confined to one slot.
  const bool in_cluster = node.cluster() != nullptr;
  const bool confined = in_cluster && command.family == Family::kScripting;
  if ((command.Has(kAllShards) && !confined) || node.shard_count() == 1) return node.all_shards();
  if (command.one_key) return ShardSet(node.ShardOfSlot(SlotOf(args[1])));
  KeyList keys;
  command.FindKeys(args, keys);
  if (confined ? keys.positions.empty() : keys.all_shards && !in_cluster) return node.all_shards();
  ShardSet shards;
  for (const uint32_t at : keys.positions) {
    shards.Add(node.ShardOfSlot(SlotOf(args[at])));
    if (shards.size() == node.shard_count()) break;
  }
  return shards;
}

}  // namespace holdfast
