// What LOCK.GUARD means for a transaction. For the thread that runs the client's command.
#pragma once

#include <cstdint>

#include "base/result.h"
#include "node/command/command.h"
#include "storage/effects/key.h"

namespace holdfast {

class Call;
class Client;
class Work;
struct Transaction;
struct Watch;

// Whether the token holds the lock now. `args` are those of LOCK.GUARD, and the work has its shard.
Result<bool> GuardHolds(Work& work, Args args);
// For EXEC, before it runs anything: whether that is so for each guard that was queued.
Result<bool> QueuedGuardsHold(Call& exec, const Transaction& transaction);

// The rest is for a guard that comes before MULTI.

void AddGuard(Work& work, Client& client, Args args);
// For EXEC, which has the shards of the watch. A token never comes back, so one that holds now has
// held since it was guarded.
bool GuardsHold(Work& work, const Watch& watch);
// For every command that gets an error. If it is LOCK.GUARD, the next EXEC must not run: a client
// that pipelines sends it before it has seen the error.
void NoteFailure(Client& client, const Command& command);

}  // namespace holdfast
