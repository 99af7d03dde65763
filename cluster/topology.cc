#include "cluster/topology.h"

#include <fmt/core.h>

#include <algorithm>

namespace holdfast {
namespace {

constexpr int kPeerPortOffset = 10000;

std::string SlotWords(const SlotMap& map, GroupId group) {
  std::string words;
  for (const auto [first, last] : map.SlotsOf(group).Ranges()) {
    words += first == last ? fmt::format(" {}", first) : fmt::format(" {}-{}", first, last);
  }
  return words;
}

}  // namespace

std::string_view IpOf(const NodeInfo& node) {
  return node.announced.ip.empty() ? node.address.host : node.announced.ip;
}

uint16_t PortOf(const NodeInfo& node, bool tls) {
  const uint16_t announced = tls ? node.announced.tls_port : node.announced.port;
  return announced != 0 ? announced : node.address.port;
}

std::string_view EndpointOf(const NodeInfo& node, EndpointType type) {
  if (type == EndpointType::kUnknown) return "";
  const bool by_name = type == EndpointType::kHostname && !node.announced.hostname.empty();
  return by_name ? node.announced.hostname : IpOf(node);
}

uint64_t EpochOf(const SlotMap& map, GroupId group) {
  uint64_t highest = 0;
  for (const Claim& claim : map.claims()) {
    if (claim.owner == group) highest = std::max(highest, claim.epoch);
  }
  return highest;
}

std::string NodeLine(const SlotMap& map, const GroupInfo& group, const NodeInfo& node, bool myself,
                     bool failed, int64_t now_ms, bool tls) {
  const bool primary = node.id == group.primary().id;
  const std::string& hostname = node.announced.hostname;
  return fmt::format("{} {}:{}@{}{}{} {}{}{} {} 0 {} {} {}{}", LongId(node.id), IpOf(node),
                     PortOf(node, tls), node.address.port + kPeerPortOffset,
                     hostname.empty() ? "" : ",", hostname, myself ? "myself," : "",
                     primary ? "master" : "slave", failed ? ",fail" : "",
                     primary ? "-" : LongId(group.primary().id), myself || failed ? 0 : now_ms,
                     EpochOf(map, group.id), failed && !myself ? "disconnected" : "connected",
                     primary ? SlotWords(map, group.id) : "");
}

std::string ClusterInfoText(const SlotMap& map, GroupId own) {
  size_t assigned = 0;
  size_t failed = 0;
  size_t nodes = 0;
  size_t owners = 0;
  for (const GroupInfo* group : map.Members()) {
    const size_t slots = map.SlotsOf(group->id).size();
    assigned += slots;
    failed += group->down ? slots : 0;
    nodes += group->nodes.size();
    owners += slots != 0 ? 1 : 0;
  }
  // A group that is down takes only its own slots, so the state stays "ok", as it does in Redis
  // with `cluster-require-full-coverage no`. Clients give up on a cluster that says "fail".
  return fmt::format(
      "cluster_state:{}\r\ncluster_slots_assigned:{}\r\ncluster_slots_ok:{}\r\n"
      "cluster_slots_pfail:0\r\ncluster_slots_fail:{}\r\ncluster_known_nodes:{}\r\n"
      "cluster_size:{}\r\ncluster_current_epoch:{}\r\ncluster_my_epoch:{}\r\n",
      assigned == kSlotCount ? "ok" : "fail", assigned, assigned - failed, failed, nodes, owners,
      map.NextEpoch() - 1, EpochOf(map, own));
}

}  // namespace holdfast
