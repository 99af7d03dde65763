// Finding out what state a group is in, from HOLDFAST STATUS.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tools/cli/remote.h"

namespace holdfast::cli {

struct ListedMember {
  std::string id;
  HostPort address;
  std::string kind;  // voter, damaged (a voter that abstains), learner or read-replica.
  bool self = false;
  int64_t priority = 0;
  // ready, no-room, busy, loading, disk-failed, unreachable or missing. Empty from an old release.
  std::string state;

  bool IsNamed(const std::string& name) const {
    return id == name || FormatHostPort(address) == name;
  }
};

// What one node says of itself and its group.
struct NodeReport {
  Remote node;
  std::string role;  // forming, replica, candidate or primary.
  std::string group_id;
  std::string node_id;
  int64_t term = 0;
  int64_t last_term = 0;
  int64_t last_index = 0;
  int64_t commit_index = 0;
  int64_t applied_index = 0;
  std::optional<HostPort> primary;
  std::vector<ListedMember> members;

  bool IsPrimary() const { return role == "primary"; }
  // Whether it has lost part of its log, and abstains. Other replicas do not know this of it.
  bool IsDamaged() const;
};

Result<NodeReport> AskStatus(const Remote& node);

// The report of a member that `asker` listed. Fails if another node now has its address.
Result<NodeReport> AskMember(const NodeReport& asker, const ListedMember& member);

// The primary's report, found through any node. Waits some seconds for a primary whose term is
// after `after_term`.
Result<NodeReport> FindPrimary(const Remote& node, int64_t after_term = 0);

// Asks the primary to hand over, to `target` if given, and returns the report of the new one.
Result<NodeReport> HandOver(const NodeReport& primary, const std::optional<HostPort>& target);

}  // namespace holdfast::cli
