// Which requests CLIENT PAUSE WRITE holds.
#pragma once

#include "node/command/command.h"

namespace holdfast {

class Client;
class Runner;

// Whether the command writes, or is one that Redis treats so because it would replicate it. Such a
// command waits out a pause, and is kept from read-only scripts. Any thread.
bool CountsAsWrite(const Command& command);

// The same for a request, for the work that is about to run it. A script goes by the flags that it
// declares, and EXEC by what was queued.
bool CountsAsWrite(Runner& runner, Client& client, const Command& command, Args args);

}  // namespace holdfast
