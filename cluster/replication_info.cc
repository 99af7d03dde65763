#include "cluster/replication_info.h"

#include <fmt/core.h>

#include <algorithm>

namespace holdfast {
namespace {

std::string ReplicaLines(const GroupStatus& status) {
  const Address upstream = Upstream(status);
  const MemberStatus* self = FindSelf(status);
  return fmt::format(
      "role:slave\r\nmaster_host:{}\r\nmaster_port:{}\r\nmaster_link_status:{}\r\n"
      "master_sync_in_progress:{:d}\r\nslave_read_repl_offset:{}\r\nslave_repl_offset:{}\r\n"
      "slave_priority:{}\r\nslave_read_only:1\r\n",
      upstream.host, upstream.port, status.link_up ? "up" : "down", status.full_sync_running,
      status.last_index, status.applied_index, self != nullptr && self->voter ? self->priority : 0);
}

std::string_view NameOf(FailoverState state) {
  if (state == FailoverState::kNone) return "no-failover";
  return state == FailoverState::kWaitingForSync ? "waiting-for-sync" : "failover-in-progress";
}

}  // namespace

std::vector<const MemberStatus*> AnsweringReplicas(const GroupStatus& status) {
  std::vector<const MemberStatus*> replicas;
  for (const MemberStatus& member : status.members) {
    const bool fed_from_here = status.role == Role::kPrimary || member.read_replica;
    if (fed_from_here && member.reachable && !member.self) replicas.push_back(&member);
  }
  std::stable_partition(replicas.begin(), replicas.end(),
                        [](const MemberStatus* replica) { return replica->counts_for_wait; });
  return replicas;
}

bool IsOnline(const MemberStatus& replica) { return replica.counts_for_wait && replica.up(); }

Address PrimaryAddress(const GroupStatus& status) {
  return status.primary.value_or(Address{"?", 0});
}

Address Upstream(const GroupStatus& status) {
  return status.source.value_or(PrimaryAddress(status));
}

const MemberStatus* FindSelf(const GroupStatus& status) {
  for (const MemberStatus& member : status.members) {
    if (member.self) return &member;
  }
  return nullptr;
}

std::string ReplicationInfo(const GroupStatus& status) {
  std::string text = status.role == Role::kPrimary ? "role:master\r\n" : ReplicaLines(status);
  const std::vector<const MemberStatus*> replicas = AnsweringReplicas(status);
  // Redisson follows each lock with a WAIT for this many.
  text += fmt::format("connected_slaves:{}\r\n",
                      std::ranges::count_if(replicas, &MemberStatus::counts_for_wait));
  for (size_t i = 0; i < replicas.size(); ++i) {
    const MemberStatus& replica = *replicas[i];
    text +=
        fmt::format("slave{}:ip={},port={},state={},offset={},lag={}\r\n", i, replica.address.host,
                    replica.address.port, IsOnline(replica) ? "online" : "down",
                    replica.synced_index, replica.silent_ms / 1000);
  }
  text += fmt::format("master_failover_state:{}\r\n", NameOf(status.failover));
  const MemberStatus* self = FindSelf(status);
  text += fmt::format(
      "master_replid:{:0>40}\r\nmaster_repl_offset:{}\r\nholdfast_term:{}\r\n"
      "holdfast_commit_index:{}\r\nholdfast_voter:{:d}\r\n",
      status.group_id, status.last_index, status.term, status.commit_index,
      self != nullptr && self->voter && !self->damaged);
  return text;
}

}  // namespace holdfast
