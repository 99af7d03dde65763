// Whether a request belongs on this node of a cluster, and where it belongs if not.
#pragma once

#include <cstddef>

#include "base/result.h"
#include "node/command/command.h"

namespace holdfast {

class Call;
class Client;
class Node;
class Reply;
class Work;
struct Key;

constexpr int kNoSlot = -1;     // The request has no keys.
constexpr int kCrossSlot = -2;  // Its keys are in several slots.

// The slot of a request's keys or sharded channels. Any thread.
int SlotOfRequest(const Command& command, Args args);
// The same, but for EXEC that of all that the client has queued.
int SlotOfRequest(const Client& client, const Command& command, Args args);
// Whether its arguments are sharded channels.
bool NamesShardChannels(const Command& command);

// For a request that does not come as far as a shard: on a replica, into a MULTI queue, or for a
// sharded channel. It goes by the committed map. On the client's thread.
Status ScreenRequest(Node& node, const Client& client, const Command& command, Args args);

// The check that counts, within the work that runs the request. An error may make the work's
// replies wait for a give-up to commit.
Status CheckSlot(Work& work, const Client& client, const Command& command, int slot);

// A client's request, as a batch has it.
struct SlotRequest {
  const Command& command;
  Args args;
  const Key* first_key;
  int slot;
  size_t input_bytes;
};

// Work::Execute, if CheckSlot allows it. It counts the slot's load.
void ExecuteInCluster(Work& work, Client& client, const SlotRequest& request, Reply& reply);

// For a command that `script` calls. A script with keys has only their slot.
Status CheckScriptCall(Call& script, const Command& command, Args args);

}  // namespace holdfast
