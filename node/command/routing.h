// Which shards a request needs. Any thread.
#pragma once

#include "node/command/command.h"
#include "node/engine/shard_set.h"

namespace holdfast {

class Node;

// Empty if it has no keys.
ShardSet ShardsOf(const Node& node, const Command& command, Args args);

}  // namespace holdfast
