// This node's replica group, as a cluster needs it. Any thread.
#pragma once

#include <vector>

#include "cluster/record.h"
#include "node/config/settings.h"
#include "replication/group.h"

namespace holdfast {

// The entries of `cluster-nodes`, group by group.
std::vector<std::vector<Address>> ListedGroups(const Settings& settings);

// Sets what the node announces and, given `cluster-nodes`, its address and its peers. Blocks while
// it resolves names.
Status ConfigureOwnGroup(const Settings& settings, GroupOptions& options);

// The ID that the group has in its cluster, or will have. Zero while the group itself forms.
GroupId OwnGroupId(const ClusterRecord& record, const GroupStatus& status);

// For the primary. It differs from what the record's map says only if there is something new.
GroupInfo DescribeOwnGroup(const ClusterRecord& record, const GroupStatus& status);

}  // namespace holdfast
