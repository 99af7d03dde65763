// Which shards and which slot a request needs. Any thread.
#pragma once

#include "node/command/command.h"
#include "node/engine/shard_set.h"

namespace holdfast {

class Client;
class Dispatcher;

// Empty if it has no keys.
ShardSet ShardsOf(const Dispatcher& dispatcher, const Command& command, Args args);

constexpr int kNoSlot = -1;     // The request has no keys.
constexpr int kCrossSlot = -2;  // Its keys are in several slots.

// The slot of a request's keys or sharded channels.
int SlotOfRequest(const Command& command, Args args);
// The same, but for EXEC that of all that the client has queued.
int SlotOfRequest(const Client& client, const Command& command, Args args);

}  // namespace holdfast
