#include <fmt/core.h>

#include "node/command/call.h"
#include "node/command/client.h"
#include "node/command/dispatcher.h"
#include "node/command/transaction.h"
#include "node/engine/work.h"
#include "node/features/transactions/transactions.h"
#include "storage/keyspace/keyspace.h"

namespace holdfast {
namespace {

constexpr size_t kUsualRequests = 8;

// MULTI
Status Multi(Call& call) {
  Client& client = call.client();
  if (client.transaction != nullptr) return Error("ERR MULTI calls can not be nested");
  client.transaction = std::make_unique<Transaction>();
  client.transaction->requests.reserve(kUsualRequests);
  client.report.queued = 0;
  return call.ReplyOk();
}

// DISCARD
Status Discard(Call& call) {
  if (call.client().transaction == nullptr) return Error("ERR DISCARD without MULTI");
  call.client().EndTransaction();
  return call.ReplyOk();
}

// Those that came before MULTI. One that cannot be checked any more does not hold.
bool ConditionsHold(Call& call, const Watch& watch) {
  for (const auto& [words, command] : watch.conditions) {
    const std::vector<std::string_view> args(words.begin(), words.end());
    const Result<bool> holds = call.ConditionHolds(*command, args);
    if (!holds.ok() || !*holds) return false;
  }
  return true;
}

Result<bool> QueuedConditionsHold(Call& call, const Transaction& transaction) {
  for (const Request& request : transaction.requests) {
    if (request.command().condition == nullptr) continue;
    TRY(call.Permits(request.command(), request.args()));
    TRY(const bool holds, call.ConditionHolds(request.command(), request.args()));
    if (!holds) return false;
  }
  return true;
}

bool WatchBroken(Call& call) {
  const Watch* watch = call.client().watch.get();
  if (watch == nullptr) return false;
  for (const Key key : watch->keys) {
    // Looking deletes a key that has expired, which is a change. A replica only hides it.
    Keyspace& keyspace = call.work().KeyspaceOf(key);
    if (keyspace.Find(key) == nullptr && keyspace.FindStored(key) != nullptr &&
        !call.work().DeletesKeys()) {
      return true;
    }
  }
  return watch->broken || !ConditionsHold(call, *watch);
}

// The queued commands must all be able to run, or none does.
Status MayRun(Call& call, const Transaction& transaction) {
  if ((transaction.flags & (kWrite | kReadOnly | kMayWrite)) == 0) return Ok();
  if (call.work().ticket().loading) return LoadingError();
  if ((transaction.flags & kWrite) != 0) TRY(call.MayWrite());
  const Availability& availability = call.client().dispatcher.availability();
  if (availability.stale()) TRY(availability.CheckFresh());
  return (transaction.flags & kGrows) != 0 ? call.MayGrow() : Ok();
}

Status Discarded(const Status& cause) {
  return Error(fmt::format("EXECABORT Transaction discarded because of: {}", cause.message()));
}

// EXEC
Status Exec(Call& call) {
  Client& client = call.client();
  if (client.transaction == nullptr) return Error("ERR EXEC without MULTI");
  const std::unique_ptr<Transaction> transaction = std::move(client.transaction);
  const Status allowed = transaction->failed ? Ok() : MayRun(call, *transaction);
  const bool overtaken = WatchBroken(call);
  client.EndTransaction();
  if (transaction->failed)
    return Error("EXECABORT Transaction discarded because of previous errors.");
  if (!allowed.ok()) return Discarded(allowed);
  if (overtaken) return call.ReplyNullArray();
  const Result<bool> holds = QueuedConditionsHold(call, *transaction);
  if (!holds.ok()) return Discarded(holds.status());
  if (!*holds) return call.ReplyNullArray();

  Reply& reply = call.reply();
  reply.Array(transaction->requests.size());
  for (const Request& request : transaction->requests) {
    const Status status = call.Invoke(request.command(), request.args(), reply);
    if (!status.ok()) reply.Error(status.message());
  }
  return Ok();
}

// WATCH key [key ...]
Status WatchKeys(Call& call) {
  Client& client = call.client();
  if (client.transaction != nullptr) return Error("ERR WATCH inside MULTI is not allowed");
  Watch& watch = client.BeginWatch();
  for (size_t at = 1; at < call.ArgCount(); ++at) {
    const Key key = call.KeyAt(at);
    if (watch.keys.contains(key)) continue;
    call.Peek(key);  // A key that has expired already is not a change to come.
    call.state<Transactions>().WatchKey(call.work(), key, watch);
  }
  client.report.watched = watch.keys.size();
  return call.ReplyOk();
}

// UNWATCH
Status Unwatch(Call& call) {
  call.client().EndTransaction();
  return call.ReplyOk();
}

constexpr uint32_t kAlways = kNoScript | kWhileLoading | kWhileStale;

constexpr Command kCommands[] = {
    {.name = "multi",
     .run = Multi,
     .arity = 1,
     .flags = kAlways | kFast | kWhileBusy | kNotQueued,
     .family = Family::kTransaction,
     .opens_queue = true,
     .summary = "Starts queueing commands."},
    {.name = "exec",
     .run = Exec,
     .arity = 1,
     .flags = kAlways | kNotQueued | kRunsQueue | kOwnThread,
     .family = Family::kTransaction,
     .summary = "Runs the queued commands atomically, whatever shards their keys are on."},
    {.name = "discard",
     .run = Discard,
     .arity = 1,
     .flags = kAlways | kFast | kWhileBusy | kNotQueued,
     .family = Family::kTransaction,
     .summary = "Drops the queued commands."},
    {.name = "watch",
     .run = WatchKeys,
     .arity = -2,
     .flags = kAlways | kFast | kNotQueued | kOwnThread,
     .family = Family::kTransaction,
     .keys = KeyRange(1, -1),
     .first_key = KeyAccess::kNone,
     .other_keys = KeyAccess::kNone,
     .syntax = "key [key ...]",
     .summary = "Makes the next EXEC fail if one of the keys changes first."},
    {.name = "unwatch",
     .run = Unwatch,
     .arity = 1,
     .flags = kAlways | kFast | kWhileBusy,
     .family = Family::kTransaction,
     .summary = "Stops watching keys."},
};

}  // namespace

std::span<const Command> TransactionCommands() { return kCommands; }

}  // namespace holdfast
