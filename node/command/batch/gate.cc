#include "node/command/batch/gate.h"

#include <fmt/core.h>

#include "node/command/client.h"
#include "node/command/dispatcher.h"
#include "node/command/errors.h"
#include "node/command/min_replicas.h"
#include "node/command/paused_requests.h"
#include "node/command/transaction.h"
#include "node/config/settings.h"

namespace holdfast {
namespace {

bool OnlyListens(const Client& client) { return !client.resp3 && client.subscriptions.any(); }

}  // namespace

Gate::Gate(Client& client, const Settings& settings)
    : dispatcher_(client.dispatcher), client_(client), settings_(settings) {
  Engine& engine = dispatcher_.engine();
  const Availability& node = dispatcher_.availability();
  PermissionFilter* permissions = dispatcher_.permission_filter();
  restricted_ = permissions != nullptr && permissions->Restricts(client);
  writes_wait_ = engine.marks().saturated() || engine.admission().writes_paused();
  lacks_replicas_ = !MajoritySuffices(settings, node.voters());
  open_ = client.authenticated && client.transaction == nullptr && !client.is_sentinel &&
          !OnlyListens(client) && !client.monitoring && client.replies == Client::Replies::kOn &&
          client.caching == Client::Caching::kUnsaid && !engine.loading() && !node.stale() &&
          !node.busy() && !engine.admission().reads_paused();
  barred_ = kOwnThread | kSentinelOnly | kNoMulti | (lacks_replicas_ ? uint32_t{kWrite} : 0) |
            (writes_wait_ ? kWrite | kMayWrite : 0);
}

// Only if Refusal would let into the queue whatever else is admitted.
bool Gate::AdmitsTransaction(const Command& command) const {
  constexpr uint64_t kGrowthOfABatch = uint64_t{1} << 20;
  if (!command.opens_queue && !command.Has(kRunsQueue)) return false;
  Engine& engine = dispatcher_.engine();
  const bool may_be_full = settings_.maxmemory != 0 &&
                           settings_.maxmemory_policy == EvictionPolicy::kNoEviction &&
                           engine.memory().MayPass(settings_.maxmemory, kGrowthOfABatch);
  return client_.watch == nullptr && dispatcher_.slot_filter() == nullptr && engine.leading() &&
         !may_be_full;
}

bool Gate::Permitted(const Command& command, Args args) const {
  return dispatcher_.CheckPermission(client_, command, args, Origin::kDryRun).ok();
}

Status Gate::Refusal(const Command& command, Args args, const Settings& settings) const {
  if (client_.is_sentinel ? !command.Has(kSentinel | kSentinelOnly) : command.Has(kSentinelOnly)) {
    return Error(fmt::format("ERR unknown command '{}' on this port", command.name));
  }
  if (!client_.authenticated && !command.Has(kNoAuth)) {
    return Error("NOAUTH Authentication required.");
  }
  if (restricted_) {
    TRY(dispatcher_.CheckPermission(
        client_, command, args,
        client_.transaction != nullptr ? Origin::kMulti : Origin::kTopLevel));
  }
  if (OnlyListens(client_) && !command.Has(kWhileSubscribed)) {
    return Error(fmt::format(
        "ERR Can't execute '{}': only (P|S)SUBSCRIBE / (P|S)UNSUBSCRIBE / PING / QUIT / RESET are "
        "allowed in this context",
        command.name));
  }
  if (client_.is_sentinel) return Ok();
  if (client_.monitoring && command.Has(kWrite | kReadOnly | kMayWrite)) {
    return Error("ERR Replica can't interact with the keyspace");
  }
  const Engine& engine = dispatcher_.engine();
  const Availability& node = dispatcher_.availability();
  // A deposed primary that is cut off answers as any such member does.
  if (engine.loading() && !command.Has(kWhileLoading) &&
      (engine.reports_loading() || !node.stale())) {
    return LoadingError();
  }
  if (SlotFilter* slots = dispatcher_.slot_filter()) TRY(slots->Screen(client_, command, args));
  if (command.Has(kWrite) && !engine.leading()) return ReadOnlyError();
  if (command.Has(kWrite) && lacks_replicas_) return NoReplicasError();
  if (node.stale() && !command.Has(kWhileStale)) TRY(node.CheckFresh());
  if (node.busy() && !command.Has(kWhileBusy)) TRY(node.BusyError());
  return client_.transaction != nullptr ? RefusalToQueue(command, settings) : Ok();
}

Status Gate::RefusalToQueue(const Command& command, const Settings& settings) const {
  if (command.Has(kNoMulti)) return Error("ERR Command not allowed inside a transaction");
  if (command.Has(kGrows) && settings.maxmemory != 0 &&
      dispatcher_.engine().memory().used() > settings.maxmemory &&
      settings.maxmemory_policy == EvictionPolicy::kNoEviction) {
    return OutOfMemoryError();
  }
  return Ok();
}

bool Gate::Delays(const Command& command) const {
  if (client_.is_sentinel) return false;
  Engine& engine = dispatcher_.engine();
  if (engine.admission().reads_paused()) return true;
  if (!writes_wait_) return false;
  // Whether a script or a transaction waits out a pause is for its batch to say.
  if (engine.admission().writes_paused() && CountsAsWrite(command)) return true;
  if (!engine.marks().saturated()) return false;
  if (!command.Has(kRunsQueue)) return command.Has(kWrite | kMayWrite);
  return client_.transaction != nullptr && (client_.transaction->flags & (kWrite | kMayWrite)) != 0;
}

}  // namespace holdfast
