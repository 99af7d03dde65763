// A group's status in the words that Redis uses for replication. Any thread.
#pragma once

#include <string>
#include <vector>

#include "replication/group_status.h"

namespace holdfast {

// The nodes that answer and take their log from this one. Those that WAIT could count come first.
std::vector<const MemberStatus*> AnsweringReplicas(const GroupStatus& status);

// Whether such a node keeps up and serves, so that clients may be sent to it.
bool IsOnline(const MemberStatus& replica);

// "?" and port 0 while this node knows of no primary.
Address PrimaryAddress(const GroupStatus& status);

// Where this node takes its log from.
Address Upstream(const GroupStatus& status);

// This node's row among the members, or null while it belongs to no group.
const MemberStatus* FindSelf(const GroupStatus& status);

// The lines of INFO's replication section. Offsets are log indexes.
std::string ReplicationInfo(const GroupStatus& status);

}  // namespace holdfast
