// Redis's replication commands, in terms of a replica group.
#include <algorithm>
#include <climits>
#include <optional>

#include "cluster/replication_info.h"
#include "node/command/call.h"
#include "node/command/client.h"
#include "node/config/settings.h"
#include "node/features/acl/acl.h"
#include "node/features/acl/login.h"
#include "node/features/acl/user.h"
#include "node/features/group_requests.h"
#include "node/features/replication/replication.h"
#include "node/features/sharing/values.h"

namespace holdfast {
namespace {

void AddPrimaryRole(const GroupStatus& status, Reply& reply) {
  reply.Array(3);
  reply.Bulk("master");
  reply.Integer(static_cast<int64_t>(status.last_index));
  std::vector<const MemberStatus*> replicas = AnsweringReplicas(status);
  std::erase_if(replicas, [](const MemberStatus* replica) { return !IsOnline(*replica); });
  reply.Array(replicas.size());
  for (const MemberStatus* replica : replicas) {
    reply.Array(3);
    reply.Bulk(replica->address.host);
    reply.Bulk(std::to_string(replica->address.port));
    reply.Bulk(std::to_string(replica->synced_index));
  }
}

void AddReplicaRole(const GroupStatus& status, Reply& reply) {
  const Address upstream = Upstream(status);
  const std::string_view link = status.link_up ? "connected" : "connect";
  reply.Array(5);
  reply.Bulk("slave");
  reply.Bulk(upstream.host);
  reply.Integer(upstream.port);
  reply.Bulk(status.full_sync_running ? "sync" : link);
  reply.Integer(status.link_up ? static_cast<int64_t>(status.applied_index) : -1);
}

// ROLE
Status ReportRole(Call& call) {
  Reply& reply = call.reply();
  if (call.client().is_sentinel) {
    reply.Array(2);
    reply.Bulk("sentinel");
    reply.Array(1);
    return call.ReplyBulk(call.settings().group_name);
  }
  const GroupStatus status = call.state<Replication>().group().status();
  (status.role == Role::kPrimary ? AddPrimaryRole : AddReplicaRole)(status, reply);
  return Ok();
}

bool IsPrimary(Call& call) {
  return call.state<Replication>().group().status().role == Role::kPrimary;
}

// Answers with the copies of everything executed so far. The timeout is the last argument.
Status AwaitCopies(Call& call, bool local, int64_t replicas, void (*answer)(Copies, Reply&)) {
  TRY(const int64_t timeout_ms,
      call.Integer(call.ArgCount() - 1, "ERR timeout is not an integer or out of range"));
  if (timeout_ms < 0) return Error("ERR timeout is negative");
  if (timeout_ms > INT64_MAX - call.now_ms()) return Error("ERR timeout is out of range");
  // Nothing of a transaction or script is in the log before it ends.
  if (!call.CanWait()) {
    answer({}, call.reply());
    return Ok();
  }
  const CopiesWanted wanted{.local = local,
                            .replicas = static_cast<int>(std::clamp<int64_t>(replicas, 0, INT_MAX)),
                            .timeout_ms = timeout_ms};
  Group& group = call.state<Replication>().group();
  const uint64_t ticket =
      group.AwaitCopies(wanted, [resume = call.Suspend(), answer](Copies found) {
        resume([answer, found](Reply& reply) {
          answer(found, reply);
          return Ok();
        });
      });
  call.client().on_abandon = [&group, ticket] { group.EndWait(ticket); };
  return Ok();
}

// WAIT numreplicas timeout
Status Wait(Call& call) {
  if (!IsPrimary(call)) return Error("ERR WAIT cannot be used with replica instances.");
  TRY(const int64_t replicas, call.Integer(1));
  return AwaitCopies(call, false, replicas,
                     [](Copies found, Reply& reply) { reply.Integer(found.replicas); });
}

// WAITAOF numlocal numreplicas timeout
Status WaitAof(Call& call) {
  TRY(const int64_t local, call.IntegerIn(1, 0, 1));
  TRY(const int64_t replicas,
      call.IntegerIn(2, 0, INT64_MAX, "ERR value is out of range, must be positive"));
  if (!IsPrimary(call)) return Error("ERR WAITAOF cannot be used with replica instances.");
  if (local == 1 && !call.settings().appendonly) {
    return Error("ERR WAITAOF cannot be used when numlocal is set but appendonly is disabled.");
  }
  return AwaitCopies(call, local == 1, replicas, [](Copies found, Reply& reply) {
    reply.Array(2);
    reply.Integer(found.local ? 1 : 0);
    reply.Integer(found.replicas);
  });
}

Result<Address> AddressAt(const Call& call, size_t at, std::string_view bad_port) {
  TRY(const int64_t port, call.IntegerIn(at + 1, 1, UINT16_MAX, bad_port));
  // The round trip refuses what is no host name, so that INFO never prints a line break.
  return ParseNodeAddress(FormatHostPort({std::string(call.Arg(at)), static_cast<uint16_t>(port)}));
}

// Redis's FORCE promotes a replica that lacks writes, which a group never does. So with it the
// reply waits, and is an error if that would have been needed.
Result<FailoverRequest> ParseFailover(const Call& call) {
  FailoverRequest request;
  for (size_t at = 1; at < call.ArgCount(); ++at) {
    const size_t left = call.ArgCount() - at - 1;
    if (call.ArgIs(at, "timeout") && left >= 1 && request.timeout_ms == 0) {
      TRY(request.timeout_ms, call.Integer(++at));
      if (request.timeout_ms <= 0) return Error("ERR FAILOVER timeout must be greater than 0");
    } else if (call.ArgIs(at, "to") && left >= 2 && !request.target) {
      TRY(request.target, AddressAt(call, at + 1, {}));
      at += 2;
    } else if (call.ArgIs(at, "force") && !request.answer_when_caught_up) {
      request.answer_when_caught_up = true;
    } else {
      return SyntaxError();
    }
  }
  return request;
}

// FAILOVER [TO host port [FORCE]] [ABORT] [TIMEOUT milliseconds]
Status Failover(Call& call) {
  if (call.settings().cluster_enabled) {
    return Error("ERR FAILOVER not allowed in cluster mode. Use CLUSTER FAILOVER command instead.");
  }
  if (call.ArgCount() == 2 && call.ArgIs(1, "abort")) {
    TRY(call.state<Replication>().group().AbortFailover());
    return call.ReplyOk();
  }
  TRY(FailoverRequest request, ParseFailover(call));
  request.until_aborted = request.timeout_ms == 0;
  const GroupStatus status = call.state<Replication>().group().status();
  if (status.role != Role::kPrimary) {
    return Error("ERR FAILOVER is not valid when server is a replica.");
  }
  if (AnsweringReplicas(status).empty()) return Error("ERR FAILOVER requires connected replicas.");
  if (request.answer_when_caught_up && (request.timeout_ms == 0 || !request.target)) {
    return Error("ERR FAILOVER with force option requires both a timeout and target HOST and IP.");
  }
  call.state<Replication>().group().Failover(request, AnswerLater(call));
  return Ok();
}

// REPLICAOF host port | NO ONE
Status ReplicaOf(Call& call) {
  if (call.settings().cluster_enabled) return Error("ERR REPLICAOF not allowed in cluster mode.");
  Group& group = call.state<Replication>().group();
  const GroupStatus status = group.status();
  std::optional<Address> source;
  if (!call.ArgIs(1, "no") || !call.ArgIs(2, "one")) {
    TRY(source, AddressAt(call, 1, "ERR Invalid master port"));
  }
  if (source && source == status.source && status.link_up) {
    call.reply().Simple("OK Already connected to specified master");
    return Ok();
  }
  call.client().asked_to_step_down = true;
  group.Follow(std::move(source), AnswerLater(call));
  return Ok();
}

// HOLDFAST LISTED host port proofs
Status Listed(Call& call) {
  TRY(const Address primary, AddressAt(call, 2, {}));
  const Result<std::string> secret = PeerSecret(call.settings());
  // Whoever has an operator's password, or needs none, could shut this node down anyway.
  std::vector<std::string> secrets =
      PeerPasswords(call.state<Replication>().acl().users(), call.settings().requirepass, false, {},
                    call.commands());
  if (secret.ok() && !secret->empty()) secrets.push_back(*secret);
  if (!ProvesListing(call.Arg(4), primary, secrets)) {
    return Error("ERR the peer secrets differ");
  }
  call.state<Replication>().group().NoteListed(primary);
  return call.ReplyOk();
}

// REPLCONF PEERPORT
Status ReplConf(Call& call) {
  if (call.ArgCount() != 2 || !call.ArgIs(1, "peerport")) {
    return Error("ERR Holdfast does not speak Redis's replication protocol");
  }
  if (call.settings().cluster_enabled) return Error("ERR a node of a cluster has no read replicas");
  TRY(call.CheckLoginIsCurrent());
  call.state<Replication>().group().OpenPeerPort(
      UserOf(call.client()).name, [resume = call.Suspend()](const Result<PeerPort>& port) {
        resume([port](Reply& reply) {
          if (port.ok()) reply.Simple(std::to_string(port->port) + " " + port->ticket);
          return port.status();
        });
      });
  return Ok();
}

constexpr std::string_view kWaitDiffers =
    "Counts nodes that have synced the writes to disk. Inside MULTI or a script it counts none.";
constexpr std::string_view kReplicaOfDiffers =
    "The source must be a Holdfast node. Refused on a member of a group, and inside MULTI.";

constexpr Command kCommands[] = {
    {.name = "role",
     .run = ReportRole,
     .arity = 1,
     .flags = kFast | kDangerous | kNoScript | kWhileLoading | kWhileStale | kSentinel,
     .family = Family::kReplication,
     .categories = "admin",
     .summary = "Says whether the node is a primary or a replica.",
     .differs = "Offsets count log entries. A node that knows of no primary names `?` as its own."},
    {.name = "wait",
     .run = Wait,
     .arity = 3,
     .flags = kBlocking,
     .family = Family::kConnection,
     .syntax = "numreplicas timeout",
     .summary = "Waits until replicas have all earlier writes.",
     .differs = kWaitDiffers},
    {.name = "waitaof",
     .run = WaitAof,
     .arity = 4,
     .flags = kBlocking,
     .family = Family::kConnection,
     .syntax = "numlocal numreplicas timeout",
     .summary = "Waits until this node and replicas have synced all earlier writes.",
     .differs = kWaitDiffers},
    {.name = "failover",
     .run = Failover,
     .arity = -1,
     .flags = kOperatorFlags,
     .family = Family::kReplication,
     .syntax = "[TO host port [FORCE]] [ABORT] [TIMEOUT milliseconds]",
     .summary = "Makes the primary hand over to another member.",
     .differs = "Without TIMEOUT, writes are held only while the successor is nearly up to date. "
                "FORCE never promotes a member that lacks a write: its reply waits, and is an "
                "error at the timeout. "
                "ABORT is refused once the successor has caught up."},
    {.name = "replicaof",
     .run = ReplicaOf,
     .arity = 3,
     .flags = kOperatorFlags,
     .family = Family::kReplication,
     .syntax = "host port | NO ONE",
     .summary = "Makes the node a read replica of another, or a single node again.",
     .differs = kReplicaOfDiffers},
    {.name = "slaveof",
     .run = ReplicaOf,
     .arity = 3,
     .flags = kOperatorFlags,
     .family = Family::kReplication,
     .syntax = "host port | NO ONE",
     .summary = "The older name of REPLICAOF.",
     .differs = kReplicaOfDiffers},
    {.name = "holdfast|listed",
     .run = Listed,
     .arity = 5,
     .flags = kOperatorFlags | kWhileLoading | kNoAuth | kSecret,
     .family = Family::kReplication,
     .syntax = "host port proofs",
     .summary =
         "Between nodes: says that this primary's group has a member at the node's address."},
    {.name = "replconf",
     .run = ReplConf,
     .arity = -1,
     .flags = kOperatorFlags | kWhileLoading,
     .family = Family::kReplication,
     .syntax = "PEERPORT",
     .summary = "Tells a read replica where to fetch the log.",
     .differs = "Redis's options are refused: Redis cannot replicate from Holdfast."},
};

}  // namespace

std::span<const Command> ReplicationCommands() { return kCommands; }

}  // namespace holdfast
