// What Cluster clients are told of a slot map, in Redis's formats. Any thread.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "cluster/endpoint_type.h"
#include "cluster/slot_map.h"

namespace holdfast {

// What Redis calls a node's IP address. It is a name if the node's peers know it by one.
std::string_view IpOf(const NodeInfo& node);
// For a client that speaks TLS, or one that does not.
uint16_t PortOf(const NodeInfo& node, bool tls);
// Empty for EndpointType::kUnknown.
std::string_view EndpointOf(const NodeInfo& node, EndpointType type);

// The highest among the group's claims, or 0.
uint64_t EpochOf(const SlotMap& map, GroupId group);

// One line of CLUSTER NODES, without its end. `myself` says that it is of the node that answers.
std::string NodeLine(const SlotMap& map, const GroupInfo& group, const NodeInfo& node, bool myself,
                     bool failed, int64_t now_ms, bool tls);
// CLUSTER INFO.
std::string ClusterInfoText(const SlotMap& map, GroupId own);

}  // namespace holdfast
