// What a Cluster client asks of a node to find its way.
#include <fmt/core.h>

#include <algorithm>

#include "cluster/replication_info.h"
#include "cluster/topology.h"
#include "node/command/client.h"
#include "node/command/dispatcher.h"
#include "node/features/cluster/in_cluster.h"
#include "node/features/cluster/record/own_group.h"
#include "node/features/group_requests.h"

namespace holdfast {
namespace {

// The cluster as this node sees it. A node that is in none sees only its own group.
struct Sight {
  explicit Sight(Cluster& cluster)
      : status(cluster.group().status()),
        view(cluster.view()),
        group(OwnGroupId(*view, status)),
        node(ParseId(status.node_id).value_or(0)) {
    if (view->cluster == 0) alone.Describe(DescribeOwnGroup(*view, status));
  }

  const SlotMap& map() const { return view->cluster == 0 ? alone : view->map; }

  // The map has what each group's primary says. Of itself, this node knows better.
  Readiness readiness() const {
    const MemberStatus* self = FindSelf(status);
    return self == nullptr || status.role == Role::kPrimary ? Readiness::kReady : self->readiness;
  }
  bool serves() const { return readiness() < Readiness::kLoading; }
  bool IsDown(const GroupInfo& of, const NodeInfo& member) const {
    return member.id == node ? !serves() : of.down || !member.healthy;
  }

  GroupStatus status;
  Cluster::View view;
  GroupId group;
  uint64_t node;
  SlotMap alone;
};

// A client would take an empty map for the cluster's, and forget every node. On an error it asks
// the next.
Status CheckMapKnown(Dispatcher& dispatcher, const ClusterRecord& view) {
  if (view.cluster != 0) return Ok();
  if (dispatcher.engine().loading()) return LoadingError();
  const Availability& availability = dispatcher.availability();
  if (!availability.stale() || availability.CheckFresh().ok()) return Ok();
  return Error("CLUSTERDOWN This node has yet to hear from its group");
}

bool UsesTls(Call& call) { return call.client().endpoints.tls; }

std::string LineOf(Call& call, const Sight& sight, const GroupInfo& group, const NodeInfo& node) {
  return NodeLine(sight.map(), group, node, node.id == sight.node, sight.IsDown(group, node),
                  call.now_ms(), UsesTls(call));
}

void AddSlotsNode(Call& call, const NodeInfo& node) {
  const EndpointType type = call.settings().cluster_preferred_endpoint_type;
  Reply& reply = call.reply();
  reply.Array(4);
  type == EndpointType::kUnknown ? reply.Null() : reply.Bulk(EndpointOf(node, type));
  reply.Integer(PortOf(node, UsesTls(call)));
  reply.Bulk(LongId(node.id));
  const bool with_ip = type != EndpointType::kIp;
  const bool with_name = type != EndpointType::kHostname && !node.announced.hostname.empty();
  reply.Map(size_t{with_ip} + size_t{with_name});
  if (with_ip) AddField(reply, "ip", IpOf(node));
  if (with_name) AddField(reply, "hostname", node.announced.hostname);
}

// CLUSTER SLOTS
Status Slots(Call& call, Cluster& cluster) {
  const Sight sight(cluster);
  const Cluster::View& view = sight.view;
  TRY(CheckMapKnown(call.client().dispatcher, *view));
  std::vector<std::pair<SlotRange, const GroupInfo*>> ranges;
  for (const GroupInfo* group : view->map.Members()) {
    for (const SlotRange range : view->map.SlotsOf(group->id).Ranges()) {
      ranges.emplace_back(range, group);
    }
  }
  std::ranges::sort(ranges, {}, [](const auto& range) { return range.first.first; });
  Reply& reply = call.reply();
  reply.Array(ranges.size());
  for (const auto& [range, group] : ranges) {
    const auto is_listed = [&, primary = group->primary().id](const NodeInfo& node) {
      return node.id == primary || (node.healthy && (node.id != sight.node || sight.serves()));
    };
    reply.Array(2 + std::ranges::count_if(group->nodes, is_listed));
    reply.Integer(range.first);
    reply.Integer(range.last);
    for (const NodeInfo& node : group->nodes) {
      if (is_listed(node)) AddSlotsNode(call, node);
    }
  }
  return Ok();
}

void AddShardsNode(Call& call, const Sight& sight, const GroupInfo& group, const NodeInfo& node) {
  const auto is_it = [&](const MemberStatus& member) { return ParseId(member.id) == node.id; };
  const auto member = std::ranges::find_if(sight.status.members, is_it);
  const bool named = !node.announced.hostname.empty();
  Reply& reply = call.reply();
  // A node's address has the port that peers use, and they all speak the same.
  const bool main_is_tls = MainPortUsesTls(call.settings());
  const bool plain = !main_is_tls || node.announced.port != 0;
  const bool tls = main_is_tls || node.announced.tls_port != 0;
  reply.Map(6 + size_t{named} + size_t{plain} + size_t{tls});
  AddField(reply, "id", LongId(node.id));
  if (plain) AddField(reply, "port", PortOf(node, false));
  if (tls) AddField(reply, "tls-port", PortOf(node, true));
  AddField(reply, "ip", IpOf(node));
  AddField(reply, "endpoint", EndpointOf(node, call.settings().cluster_preferred_endpoint_type));
  if (named) AddField(reply, "hostname", node.announced.hostname);
  AddField(reply, "role", node.id == group.primary().id ? "master" : "replica");
  AddField(reply, "replication-offset",
           member != sight.status.members.end() ? member->synced_index : 0);
  const bool loading = node.id == sight.node && sight.readiness() == Readiness::kLoading;
  AddField(reply, "health", loading ? "loading" : sight.IsDown(group, node) ? "fail" : "online");
}

// CLUSTER SHARDS
Status Shards(Call& call, Cluster& cluster) {
  const Sight sight(cluster);
  TRY(CheckMapKnown(call.client().dispatcher, *sight.view));
  const std::vector<const GroupInfo*> groups = sight.map().Members();
  Reply& reply = call.reply();
  reply.Array(groups.size());
  for (const GroupInfo* group : groups) {
    const std::vector<SlotRange> ranges = sight.map().SlotsOf(group->id).Ranges();
    reply.Map(2);
    reply.Bulk("slots");
    reply.Array(2 * ranges.size());
    for (const SlotRange range : ranges) {
      reply.Integer(range.first);
      reply.Integer(range.last);
    }
    reply.Bulk("nodes");
    reply.Array(group->nodes.size());
    for (const NodeInfo& node : group->nodes) AddShardsNode(call, sight, *group, node);
  }
  return Ok();
}

// CLUSTER NODES
Status Nodes(Call& call, Cluster& cluster) {
  const Sight sight(cluster);
  TRY(CheckMapKnown(call.client().dispatcher, *sight.view));
  std::string text;
  for (const GroupInfo* group : sight.map().Members()) {
    for (const NodeInfo& node : group->nodes) {
      text += LineOf(call, sight, *group, node) + "\n";
    }
  }
  call.reply().Verbatim(text);
  return Ok();
}

// CLUSTER REPLICAS node-id
Status Replicas(Call& call, Cluster& cluster) {
  const Sight sight(cluster);
  const uint64_t id = ParseId(call.Arg(2)).value_or(0);
  for (const GroupInfo* group : sight.map().Members()) {
    if (std::ranges::count(group->nodes, id, &NodeInfo::id) == 0) continue;
    if (id != group->primary().id) return Error("ERR The specified node is not a master");
    call.reply().Array(group->nodes.size() - 1);
    for (const NodeInfo& node : std::span(group->nodes).subspan(1)) {
      call.reply().Bulk(LineOf(call, sight, *group, node));
    }
    return Ok();
  }
  return Error(fmt::format("ERR Unknown node {}", call.Arg(2).substr(0, 128)));
}

// CLUSTER INFO
Status Info(Call& call, Cluster& cluster) {
  const Sight sight(cluster);
  call.reply().Verbatim(ClusterInfoText(sight.map(), sight.group));
  return Ok();
}

Status MyId(Call& call, Cluster& cluster) { return call.ReplyBulk(LongId(Sight(cluster).node)); }

Status MyShardId(Call& call, Cluster& cluster) {
  const GroupId group = Sight(cluster).group;
  return group != 0 ? call.ReplyBulk(LongId(group)) : Error("CLUSTERDOWN The group has not formed");
}

// CLUSTER FAILOVER [FORCE | TAKEOVER]
Status Failover(Call& call, Cluster& cluster) {
  if (call.ArgCount() > 3) return SubcommandSyntaxError(call.command().name, call.Arg(1));
  if (call.ArgCount() == 3 && !call.ArgIs(2, "force") && !call.ArgIs(2, "takeover")) {
    return SyntaxError();
  }
  const GroupStatus status = cluster.group().status();
  if (status.role == Role::kPrimary) {
    return Error("ERR You should send CLUSTER FAILOVER to a replica");
  }
  const auto self = std::ranges::find(status.members, true, &MemberStatus::self);
  cluster.group().Failover({self->address}, AnswerLater(call));
  return Ok();
}

template <bool kFromReplica>
Status ChooseReads(Call& call, Cluster& /*cluster*/) {
  call.client().reads_from_replica = kFromReplica;
  return call.ReplyOk();
}

Status Asking(Call& call, Cluster& /*cluster*/) { return call.ReplyOk(); }

constexpr uint32_t kAlways = kWhileLoading | kWhileStale;
constexpr Family kFamily = Family::kCluster;

constexpr Command kCommands[] = {
    {.name = "cluster|slots",
     .run = InCluster<Slots>,
     .arity = 2,
     .flags = kAlways,
     .family = kFamily,
     .summary = "Lists the slot ranges, each with its primary and its replicas."},
    {.name = "cluster|shards",
     .run = InCluster<Shards>,
     .arity = 2,
     .flags = kAlways,
     .family = kFamily,
     .summary = "Lists the groups, each with its slots and its nodes.",
     .differs = "The offset is a log index, and 0 for other groups' nodes."},
    {.name = "cluster|nodes",
     .run = InCluster<Nodes>,
     .arity = 2,
     .flags = kAlways,
     .family = kFamily,
     .summary = "Describes each node of the cluster in a line."},
    {.name = "cluster|replicas",
     .run = InCluster<Replicas>,
     .arity = 3,
     .flags = kAdmin | kDangerous | kWhileStale,
     .family = kFamily,
     .syntax = "node-id",
     .summary = "Describes a primary's replicas."},
    {.name = "cluster|slaves",
     .run = InCluster<Replicas>,
     .arity = 3,
     .flags = kAdmin | kDangerous | kWhileStale,
     .family = kFamily,
     .syntax = "node-id",
     .summary = "The same as CLUSTER REPLICAS."},
    {.name = "cluster|info",
     .run = InCluster<Info>,
     .arity = 2,
     .flags = kAlways,
     .family = kFamily,
     .summary = "Counts the cluster's slots and nodes.",
     .differs = "The state stays `ok` while a group is down. There are no message counts."},
    {.name = "cluster|myid",
     .run = InCluster<MyId>,
     .arity = 2,
     .flags = kAlways,
     .family = kFamily,
     .summary = "Returns the node's ID."},
    {.name = "cluster|myshardid",
     .run = InCluster<MyShardId>,
     .arity = 2,
     .flags = kAlways,
     .family = kFamily,
     .summary = "Returns the ID of the node's group."},
    {.name = "cluster|failover",
     .run = InCluster<Failover>,
     .arity = -2,
     .flags = kOperatorFlags,
     .family = kFamily,
     .syntax = "[FORCE | TAKEOVER]",
     .summary = "Makes this replica the primary of its group, without losing a write.",
     .differs = "Answers when it is done. The options change nothing: it always takes a majority."},
    {.name = "readonly",
     .run = InCluster<ChooseReads<true>>,
     .arity = 1,
     .flags = kAlways | kFast,
     .family = Family::kConnection,
     .summary = "Lets a replica in a cluster serve this connection's reads."},
    {.name = "readwrite",
     .run = InCluster<ChooseReads<false>>,
     .arity = 1,
     .flags = kAlways | kFast,
     .family = Family::kConnection,
     .summary = "Undoes READONLY."},
    {.name = "asking",
     .run = InCluster<Asking>,
     .arity = 1,
     .flags = kAlways | kFast,
     .family = Family::kConnection,
     .summary = "Is accepted, for Cluster clients.",
     .differs = "Slots move whole, so no node ever answers `ASK`."},
};

}  // namespace

std::span<const Command> TopologyCommands() { return kCommands; }

}  // namespace holdfast
