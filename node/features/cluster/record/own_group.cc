#include "node/features/cluster/record/own_group.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <utility>

#include "base/sockets.h"

namespace holdfast {
namespace {

std::string_view FirstLabel(std::string_view host) { return host.substr(0, host.find('.')); }

bool IsOwnHostName(const std::string& host) {
  std::array<char, HOST_NAME_MAX + 1> own{};
  return gethostname(own.data(), HOST_NAME_MAX) == 0 && FirstLabel(own.data()) == FirstLabel(host);
}

bool ListensAt(const Address& entry, const std::vector<std::string>& bind) {
  const Result<std::vector<std::string>> ips = Resolve(entry.host);
  return ips.ok() && std::ranges::any_of(*ips, [&](const std::string& ip) {
           if (std::ranges::find(bind, ip) != bind.end()) return true;
           if (std::ranges::none_of(bind, IsWildcard)) return false;
           const Result<std::string> source = LocalIpToward({ip, entry.port});
           return source.ok() && *source == ip;
         });
}

// A pod's name may not resolve until it is ready, so the host name is tried first.
Result<Address> FindOwnEntry(const Settings& settings, const GroupOptions& options) {
  std::vector<Address> listed;
  for (const HostPort& entry : settings.cluster_nodes) listed.push_back({entry.host, entry.port});
  if (options.announce) {
    if (std::ranges::find(listed, *options.announce) != listed.end()) return *options.announce;
    return Error("'announce' is none of 'cluster-nodes'");
  }
  std::erase_if(listed, [&](const Address& entry) { return entry.port != options.port; });
  std::vector<Address> own = listed;
  std::erase_if(own, [](const Address& entry) { return !IsOwnHostName(entry.host); });
  if (own.size() == 1) return own.front();
  std::erase_if(listed, [&](const Address& entry) { return !ListensAt(entry, options.bind); });
  if (listed.size() == 1) return listed.front();
  return Error(
      fmt::format("{} of 'cluster-nodes' is this node: check 'bind' and 'port', or name "
                  "its entry with 'announce'",
                  listed.empty() ? "none" : "more than one"));
}

// The main port is in the node's address already, so only the other one needs announcing.
Announced AnnouncedBy(const Settings& settings) {
  Announced announced{settings.cluster_announce_ip, settings.cluster_announce_port,
                      settings.cluster_announce_hostname, settings.cluster_announce_tls_port};
  if (MainPortUsesTls(settings)) {
    if (announced.tls_port == 0) announced.tls_port = std::exchange(announced.port, 0);
    if (announced.port == 0) announced.port = settings.port;
  } else if (announced.tls_port == 0) {
    announced.tls_port = settings.tls_port;
  }
  return announced;
}

NodeInfo DescribeMember(const MemberStatus& member, const GroupInfo* former) {
  NodeInfo node{.id = ParseId(member.id).value_or(0),
                .address = member.address,
                .healthy = member.self || (member.up() && member.voter)};
  if (const std::optional<Announced> announced = Announced::Decode(member.label)) {
    node.announced = *announced;
  } else if (former != nullptr) {
    const auto known = std::ranges::find(former->nodes, node.id, &NodeInfo::id);
    if (known != former->nodes.end()) node.announced = known->announced;
  }
  return node;
}

}  // namespace

std::vector<std::vector<Address>> ListedGroups(const Settings& settings) {
  std::vector<std::vector<Address>> groups;
  for (size_t at = 0; at < settings.cluster_nodes.size(); ++at) {
    if (at % settings.cluster_group_size == 0) groups.emplace_back();
    groups.back().push_back({settings.cluster_nodes[at].host, settings.cluster_nodes[at].port});
  }
  return groups;
}

Status ConfigureOwnGroup(const Settings& settings, GroupOptions& options) {
  options.label = AnnouncedBy(settings).Encode();
  if (settings.cluster_nodes.empty()) return Ok();
  TRY(options.announce, FindOwnEntry(settings, options));
  for (std::vector<Address>& group : ListedGroups(settings)) {
    if (group.size() > 1 && std::ranges::find(group, *options.announce) != group.end()) {
      options.peers = std::move(group);
    }
  }
  return Ok();
}

GroupId OwnGroupId(const ClusterRecord& record, const GroupStatus& status) {
  return record.self != 0 ? record.self : ParseId(status.group_id).value_or(0);
}

GroupInfo DescribeOwnGroup(const ClusterRecord& record, const GroupStatus& status) {
  GroupInfo group{.id = OwnGroupId(record, status),
                  .generation = record.generation,
                  .term = status.term,
                  .nodes = {}};
  const GroupInfo* former = record.map.Find(group.id);
  for (const MemberStatus& member : status.members) {
    // A wiped node is listed under its old ID too, until it has caught up.
    const auto replaces = [&](const MemberStatus& other) {
      return other.address == member.address && other.reachable && !member.reachable;
    };
    if (member.read_replica || std::ranges::any_of(status.members, replaces)) continue;
    group.nodes.insert(member.self ? group.nodes.begin() : group.nodes.end(),
                       DescribeMember(member, former));
  }
  if (former == nullptr) return group;
  // A node without peers only guesses its address. The one that it joined under is better.
  std::string& host = group.nodes.front().address.host;
  if (group.nodes.size() == 1 && IsLoopback(host) && former->nodes.size() == 1 &&
      !IsLoopback(former->primary().address.host)) {
    host = former->primary().address.host;
  }
  group.revision = former->revision;
  if (group != *former) ++group.revision;
  return group;
}

}  // namespace holdfast
