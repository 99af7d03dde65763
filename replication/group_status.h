#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/address.h"
#include "replication/consensus/readiness.h"

namespace holdfast {

// Rises when members learn something that others may only rely on once all have it. From 1 on, they
// answer Group::CallMember, take any of several secrets, send packets and copy keys for a repair.
constexpr uint32_t kRevision = 1;
constexpr bool IsPastFirstRelease(uint32_t revision) { return revision >= 1; }

enum class Role : uint8_t {
  kForming,  // Not yet part of a group.
  kReplica,
  kCandidate,
  kPrimary,  // Elected, caught up and able to serve.
};

enum class FailoverState : uint8_t { kNone, kWaitingForSync, kInProgress };

struct MemberStatus {
  std::string id;
  Address address;
  uint16_t sentinel_port = 0;
  bool self = false;
  bool voter = false;
  bool read_replica = false;  // Follows through REPLICAOF, outside the membership.
  bool reachable = false;
  int priority = 0;
  uint64_t synced_index = 0;  // Known on the primary.
  int64_t silent_ms = 0;
  std::string label = {};  // Its GroupOptions::label, once it has been heard from.
  uint32_t revision = 0;   // Likewise its kRevision.
  // It has lost part of its log, and casts no vote until it has caught up. Known on that node and
  // on the primary.
  bool damaged = false;
  // As it last said. Known on every member, and for a read replica on its source.
  Readiness readiness = Readiness::kReady;
  // WAIT on this node could count it: it answers, and stores what it is sent. So does a member that
  // is loading. Known on the primary, and for a read replica on its source.
  bool counts_for_wait = false;
  // A read replica whose link to this node broke without a farewell. It is not reachable.
  bool missing = false;

  // Whether clients may be sent to it. Otherwise show it as down.
  bool up() const { return (self || reachable) && readiness < Readiness::kLoading; }
  bool operator==(const MemberStatus&) const = default;
};

// What one node knows of its group and its storage at one moment.
struct GroupStatus {
  Role role = Role::kForming;
  std::string group_id;
  std::string node_id;
  uint64_t term = 0;
  uint64_t last_index = 0;
  uint64_t last_term = 0;
  uint64_t commit_index = 0;
  uint64_t applied_index = 0;
  // One that serves. A member whose disk has failed has this from what the others say.
  std::optional<Address> primary;
  // True on a replica that hears from its primary, or from the node that it follows.
  bool link_up = false;
  int64_t link_silent_ms = 0;      // Since it last heard, while the link is up.
  std::optional<Address> source;   // What REPLICAOF named.
  bool full_sync_running = false;  // This node is receiving a snapshot.
  std::vector<MemberStatus> members;
  FailoverState failover = FailoverState::kNone;
  // Unless empty, clients may take this node for a member of a group whose data it does not have.
  // Its role is then kForming, and this is the error for whoever asks for data.
  std::string misplaced = {};

  bool logging = true;
  bool disk_ok = true;  // False after a failed write, and while free space is short.
  uint64_t log_bytes = 0;
  uint64_t snapshot_bytes = 0;
  uint64_t snapshots_taken = 0;
  int64_t last_snapshot_unix_s = 0;
  bool snapshot_running = false;
  int64_t running_snapshot_ms = 0;
  std::optional<int64_t> last_snapshot_ms;  // How long it took, whether or not it failed.
  bool last_snapshot_ok = true;
  uint64_t snapshots_failed_in_a_row = 0;
  uint64_t loaded_bytes = 0;
  uint64_t bytes_to_load = 0;

  bool operator==(const GroupStatus&) const = default;
};

}  // namespace holdfast
