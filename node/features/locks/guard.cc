#include "node/features/locks/guard.h"

#include <algorithm>
#include <memory>

#include "base/text/number.h"
#include "node/command/client.h"
#include "node/command/call.h"
#include "node/features/locks/lock_table.h"
#include "node/engine/engine.h"
#include "node/engine/shard.h"
#include "node/engine/shard_worker.h"
#include "node/features/transactions/watch.h"
#include "node/engine/work.h"

namespace holdfast {
namespace {

Watch& WatchOf(Client& client) {
  if (client.watch == nullptr) client.watch = std::make_shared<Watch>();
  return *client.watch;
}

bool IsGuard(const Command& command) { return command.name == "lock.guard"; }

// 0 if it is none.
int64_t TokenIn(Args args) { return std::max<int64_t>(ParseInteger(args[2]).value_or(0), 0); }

bool Holds(Work& work, std::string_view name, int64_t token) {
  if (work.ShardOf(Key(kLockDb, name)).locks().IsHeldBy(work, name, token)) return true;
  work.worker().stats().Add(Counter::kGuardRefusals);
  return false;
}

}  // namespace

Result<bool> GuardHolds(Work& work, Args args) {
  const int64_t token = TokenIn(args);
  if (token == 0) return Error("ERR a token is a positive integer");
  if (work.ticket().loading) return LoadingError();
  if (!work.ticket().leading) return ReadOnlyError();
  return Holds(work, args[1], token);
}

Result<bool> QueuedGuardsHold(Call& exec, const Transaction& transaction) {
  for (const Request& request : transaction.requests) {
    if (!IsGuard(request.command())) continue;
    TRY(exec.Permits(request.command(), request.args()));
    TRY(const bool holds, GuardHolds(exec.work(), request.args()));
    if (!holds) return false;
  }
  return true;
}

void AddGuard(Work& work, Client& client, Args args) {
  Watch& watch = WatchOf(client);
  watch.guards.emplace(args[1], TokenIn(args));
  watch.shards.Add(work.engine().ShardOfSlot(SlotOf(args[1])));
}

bool GuardsHold(Work& work, const Watch& watch) {
  return std::ranges::all_of(
      watch.guards, [&](const auto& guard) { return Holds(work, guard.first, guard.second); });
}

void NoteFailure(Client& client, const Command& command) {
  if (!IsGuard(command)) return;
  Watch& watch = WatchOf(client);
  watch.changed = true;
  // The job that ends a watch needs a shard to run on.
  watch.shards.Add(client.worker.index());
}

}  // namespace holdfast
