// Which shards and which slot a request needs. Any thread, except where it says otherwise.
#pragma once

#include "node/command/command.h"
#include "node/engine/shard_set.h"

namespace holdfast {

class Client;
class Dispatcher;

// Empty if it has no keys.
ShardSet ShardsOf(const Dispatcher& dispatcher, const Command& command, Args args);

// What a request that runs a script can touch.
struct ScriptReach {
  ShardSet shards;
  // It may do something whose order counts across shards, as publishing does.
  bool in_order = false;
  bool undeclared = false;  // It may use keys that it does not declare.
};

// The command has kRunsScript. On the thread of that worker.
ScriptReach ReachOfScript(const Dispatcher& dispatcher, int worker, const Command& command,
                          Args args);

constexpr int kNoSlot = -1;     // The request has no keys.
constexpr int kCrossSlot = -2;  // Its keys are in several slots.

// The slot of a request's keys or sharded channels.
int SlotOfRequest(const Command& command, Args args);
// The same, but for EXEC that of all that the client has queued.
int SlotOfRequest(const Client& client, const Command& command, Args args);

}  // namespace holdfast
