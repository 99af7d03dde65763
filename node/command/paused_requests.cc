#include "node/command/paused_requests.h"

#include <algorithm>

#include "node/command/call.h"
#include "node/command/client.h"
#include "node/command/runner.h"
#include "node/command/transaction.h"

namespace holdfast {

bool CountsAsWrite(const Command& command) { return command.Has(kWrite | kMayReplicate); }

bool CountsAsWrite(Runner& runner, Client& client, const Command& command, Args args) {
  if (command.Has(kRunsQueue)) {
    return client.transaction != nullptr &&
           std::ranges::any_of(client.transaction->requests, [&](const Request& request) {
             return CountsAsWrite(runner, client, request.command(), request.args());
           });
  }
  if (command.would_write == nullptr) return CountsAsWrite(command);
  Reply unused;
  Call call = runner.MakeCall(client, command, args, unused);
  return command.would_write(call);
}

}  // namespace holdfast
