// What LOCK.GUARD means for a transaction. For the thread that runs the client's command.
#pragma once

#include <cstdint>

#include "node/commands/command.h"
#include "storage/keyspace/key.h"

namespace holdfast {

class Client;
class Work;
struct Watch;

void AddGuard(Work& work, Client& client, const Key& lock, int64_t token);
// For EXEC, which has the shards of the watch. A token never comes back, so one that holds now has
// held since it was guarded.
bool GuardsHold(Work& work, const Watch& watch);
// For every command that gets an error. If it is LOCK.GUARD, the next EXEC must not run: a client
// that pipelines sends it before it has seen the error.
void NoteFailure(Client& client, const Command& command);

}  // namespace holdfast
