#include "node/command/batch/gate.h"

#include <fmt/core.h>

#include "node/features/acl/acl.h"
#include "node/command/client.h"
#include "node/command/paused_requests.h"
#include "node/features/cluster/redirects.h"
#include "node/command/command_table.h"
#include "node/command/errors.h"
#include "node/config/settings.h"
#include "node/command/min_replicas.h"
#include "node/engine/engine.h"
#include "node/engine/machine.h"

namespace holdfast {
namespace {

bool OnlyListens(const Client& client) { return !client.resp3 && client.subscriptions.any(); }

}  // namespace

Gate::Gate(Node& node, Client& client, const Settings& settings)
    : node_(node),
      client_(client),
      restricted_(node.acl().Restricts(client)),
      writes_wait_(node.marks().saturated() || node.pause().writes()),
      lacks_replicas_(!MajoritySuffices(settings, node.machine().voters())),
      open_(client.login.authenticated && client.transaction == nullptr && !client.is_sentinel &&
            !OnlyListens(client) && !client.monitoring && client.replies == Client::Replies::kOn &&
            client.caching == Client::Caching::kUnsaid && !node.loading() && !node.stale() &&
            !node.busy() && !node.pause().all()),
      barred_(kOwnThread | kSentinelOnly | (lacks_replicas_ ? uint32_t{kWrite} : 0) |
              (writes_wait_ ? kWrite | kMayWrite : 0)) {}

bool Gate::Permitted(const Command& command, Args args) const {
  return node_.acl().Check(client_, command, args, AclContext::kDryRun).ok();
}

Status Gate::Refusal(const Command& command, Args args, const Settings& settings) const {
  if (client_.is_sentinel ? !command.Has(kSentinel | kSentinelOnly) : command.Has(kSentinelOnly)) {
    return Error(fmt::format("ERR unknown command '{}' on this port", command.name));
  }
  if (!client_.login.authenticated && !command.Has(kNoAuth)) {
    return Error("NOAUTH Authentication required.");
  }
  if (restricted_) {
    TRY(node_.acl().Check(
        client_, command, args,
        client_.transaction != nullptr ? AclContext::kMulti : AclContext::kTopLevel));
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
  if (node_.loading() && !command.Has(kWhileLoading)) return LoadingError();
  if (node_.cluster() != nullptr) TRY(ScreenRequest(node_, client_, command, args));
  if (command.Has(kWrite) && !node_.leading()) return ReadOnlyError();
  if (command.Has(kWrite) && lacks_replicas_) return NoReplicasError();
  if (node_.stale() && !command.Has(kWhileStale)) return node_.StaleError();
  if (node_.busy() && !command.Has(kWhileBusy)) TRY(node_.BusyError());
  return client_.transaction != nullptr ? RefusalToQueue(command, settings) : Ok();
}

Status Gate::RefusalToQueue(const Command& command, const Settings& settings) const {
  if (command.Has(kNoMulti)) return Error("ERR Command not allowed inside a transaction");
  if (command.Has(kGrows) && settings.maxmemory != 0 &&
      node_.memory().used() > settings.maxmemory &&
      settings.maxmemory_policy == EvictionPolicy::kNoEviction) {
    return OutOfMemoryError();
  }
  return Ok();
}

bool Gate::Delays(const Command& command) const {
  if (client_.is_sentinel) return false;
  if (node_.pause().all()) return true;
  if (!writes_wait_) return false;
  // Whether a script or a transaction waits out a pause is for its batch to say.
  if (node_.pause().writes() && CountsAsWrite(command)) return true;
  if (!node_.marks().saturated()) return false;
  if (!command.Has(kRunsQueue)) return command.Has(kWrite | kMayWrite);
  return client_.transaction != nullptr && (client_.transaction->flags & (kWrite | kMayWrite)) != 0;
}

}  // namespace holdfast
