// HOLDFAST: what the command-line tool asks of a node.
#include <fmt/core.h>

#include <cstdio>

#include "node/command/arguments/fields.h"
#include "node/command/call.h"
#include "node/config/settings.h"
#include "node/features/group_requests.h"
#include "node/features/replication/replication.h"

namespace holdfast {
namespace {

std::string_view NameOf(Role role) {
  switch (role) {
    case Role::kForming:
      return "forming";
    case Role::kReplica:
      return "replica";
    case Role::kCandidate:
      return "candidate";
    case Role::kPrimary:
      break;
  }
  return "primary";
}

std::string_view KindOf(const MemberStatus& member) {
  if (member.read_replica) return "read-replica";
  // Whether it is a voter may have been in the part of the log that it lost.
  if (member.damaged) return "damaged";
  return member.voter ? "voter" : "learner";
}

std::string_view StateOf(const MemberStatus& member) {
  if (member.missing) return "missing";
  // A read replica is listed while it is connected, but is not reachable before its full sync.
  if (!member.self && !member.reachable) return member.read_replica ? "loading" : "unreachable";
  switch (member.readiness) {
    case Readiness::kReady:
      return "ready";
    case Readiness::kNoRoom:
      return "no-room";
    case Readiness::kBusy:
      return "busy";
    case Readiness::kLoading:
      return "loading";
    case Readiness::kDiskFailed:
      break;
  }
  return "disk-failed";
}

std::string Format(const Address& address) { return FormatHostPort({address.host, address.port}); }

void AddMemberRow(const MemberStatus& member, Reply& reply) {
  reply.Map(7);
  AddField(reply, "id", member.id);
  AddField(reply, "address", Format(member.address));
  AddField(reply, "kind", KindOf(member));
  AddField(reply, "priority", member.priority);
  AddField(reply, "reachable", member.self || member.reachable);
  AddField(reply, "synced-index", member.synced_index);
  AddField(reply, "state", StateOf(member));
}

// HOLDFAST STATUS
Status ReportStatus(Call& call) {
  const GroupStatus status = call.state<Replication>().group().status();
  Reply& reply = call.reply();
  reply.Map(10);
  AddField(reply, "role", NameOf(status.role));
  AddField(reply, "group", status.group_id);
  AddField(reply, "id", status.node_id);
  AddField(reply, "primary", status.primary ? Format(*status.primary) : "");
  AddField(reply, "term", status.term);
  AddField(reply, "last-term", status.last_term);
  AddField(reply, "last-index", status.last_index);
  AddField(reply, "commit-index", status.commit_index);
  AddField(reply, "applied-index", status.applied_index);
  reply.Bulk("members");
  reply.Array(status.members.size());
  for (const MemberStatus& member : status.members) AddMemberRow(member, reply);
  return Ok();
}

// HOLDFAST ADD-MEMBER host:port
Status AddMember(Call& call) {
  TRY(Address address, ParseNodeAddress(call.Arg(2)));
  call.state<Replication>().group().AddMember(std::move(address), AnswerLater(call));
  return Ok();
}

// HOLDFAST REMOVE-MEMBER host:port | id
Status RemoveMember(Call& call) {
  call.state<Replication>().group().RemoveMember(std::string(call.Arg(2)), AnswerLater(call));
  return Ok();
}

// HOLDFAST RECOVER
//
// It opens the data, so a login that may have been revoked must show access to the node's disk.
Status Recover(Call& call) {
  const std::string permit = PathInDir(call.settings(), "allow-recover");
  const bool permitted = std::remove(permit.c_str()) == 0;
  if (const Status current = call.CheckLoginIsCurrent(); !current.ok() && !permitted) {
    return Error(fmt::format("{} To recover it, first create this file on its machine: {}",
                             current.message(), permit));
  }
  call.state<Replication>().group().Recover(AnswerLater(call));
  return Ok();
}

constexpr Command kCommands[] = {
    {.name = "holdfast|status",
     .run = ReportStatus,
     .arity = 2,
     .flags = kDangerous | kNoScript | kWhileLoading | kWhileStale | kWhileBusy,
     .family = Family::kReplication,
     .summary = "Reports the node's role and log, and the members of its group."},
    {.name = "holdfast|add-member",
     .run = AddMember,
     .arity = 3,
     .flags = kOperatorFlags,
     .family = Family::kReplication,
     .syntax = "host:port",
     .summary = "Adds an empty node to the primary's group."},
    {.name = "holdfast|remove-member",
     .run = RemoveMember,
     .arity = 3,
     .flags = kOperatorFlags,
     .family = Family::kReplication,
     .syntax = "host:port | id",
     .summary = "Removes another member from the primary's group."},
    {.name = "holdfast|recover",
     .run = Recover,
     .arity = 2,
     .flags = kOperatorFlags | kWhileLoading,
     .family = Family::kReplication,
     .summary = "Makes the node the only member of a new group, losing what only others stored."},
};

}  // namespace

std::span<const Command> GroupCommands() { return kCommands; }

}  // namespace holdfast
