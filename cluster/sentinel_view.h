// What a node tells Sentinel clients of its group. Each member stands for one data node and for one
// sentinel. Any thread.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "replication/group_status.h"

namespace holdfast {

using SentinelRecord = std::vector<std::pair<std::string_view, std::string>>;

// While this node knows of no primary, the record has no address and is flagged as down. Clients
// then ask another node, where the last known address would send them to a deposed one.
SentinelRecord DescribePrimary(const GroupStatus& status, std::string_view group_name);
std::vector<SentinelRecord> DescribeReplicas(const GroupStatus& status);
std::vector<SentinelRecord> DescribeOtherSentinels(const GroupStatus& status);

struct Quorum {
  size_t reachable = 0;  // Voters, this node included.
  size_t needed = 0;
};
Quorum CountQuorum(const GroupStatus& status);

// The lines of INFO's sentinel section.
std::string SentinelInfo(const GroupStatus& status, std::string_view group_name);

}  // namespace holdfast
