#include "tools/cli/survey.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <thread>
#include <tuple>

namespace holdfast::cli {

using namespace std::chrono_literals;

namespace {

// Among the voters that answer: a ready one, then the lowest priority above 0, and then the longest
// log.
Result<Remote> Successor(const NodeReport& primary, const std::optional<HostPort>& target) {
  std::map<std::tuple<bool, bool, int64_t, int64_t>, Remote> ranked;
  for (const ListedMember& member : primary.members) {
    if (member.self || member.kind != "voter" || (target && member.address != *target)) continue;
    const Result<NodeReport> report = AskMember(primary, member);
    if (!report.ok()) continue;
    const bool unready = !member.state.empty() && member.state != "ready";
    ranked[{member.priority == 0, unready, member.priority, -report->last_index}] = report->node;
  }
  if (!ranked.empty()) return ranked.begin()->second;
  if (!target) return Error("no voting replica answers");
  return Error(fmt::format("{} is no voting replica of this group, or does not answer",
                           FormatHostPort(*target)));
}

// By HELLO, which every user may send.
bool IsInClusterMode(const Remote& node) {
  const Result<Value> hello = node.Call({"HELLO", "2"});
  return hello.ok() && hello->Field("mode").text == "cluster";
}

Status RequestHandover(const NodeReport& primary, const std::optional<HostPort>& target) {
  // The primary would hold writes for a target that is down.
  if (target) TRY(Successor(primary, target).status());
  // Without a timeout it would outlast this program. FORCE only makes a failure the reply.
  std::vector<std::string> request{"FAILOVER", "TIMEOUT", "1000"};
  if (target)
    request.insert(request.end(), {"TO", target->host, std::to_string(target->port), "FORCE"});
  Status asked = primary.node.Call(request).status();
  if (!asked.Is(ErrorCode::kRefused) || !IsInClusterMode(primary.node)) return asked;
  // There the successor is the one to ask.
  TRY(const Remote successor, Successor(primary, target));
  return successor.Call({"CLUSTER", "FAILOVER"}).status();
}

}  // namespace

bool NodeReport::IsDamaged() const {
  return std::ranges::any_of(
      members, [](const ListedMember& member) { return member.self && member.kind == "damaged"; });
}

Result<NodeReport> AskStatus(const Remote& node) {
  const std::vector<std::string> request{"HOLDFAST", "STATUS"};
  TRY(const Value reply, node.Call(request, 3s));
  NodeReport report{.node = node,
                    .role = reply.Field("role").text,
                    .group_id = reply.Field("group").text,
                    .node_id = reply.Field("id").text,
                    .term = reply.Field("term").integer,
                    .last_term = reply.Field("last-term").integer,
                    .last_index = reply.Field("last-index").integer,
                    .commit_index = reply.Field("commit-index").integer,
                    .applied_index = reply.Field("applied-index").integer};
  if (const std::string primary = reply.Field("primary").text; !primary.empty()) {
    // One that listens only on a Unix socket has no address to give for itself.
    const Result<HostPort> address = ParseHostPort(primary);
    if (!address.ok() && !report.IsPrimary()) return address.status();
    report.primary = address.ok() ? *address : node.address;
  }
  const Value members = reply.Field("members");
  for (const Value& member : members.elements) {
    const std::string id = member.Field("id").text;
    const bool self = id == report.node_id;
    // A single node may not know its own address.
    Result<HostPort> address = ParseHostPort(member.Field("address").text);
    if (!address.ok() && !self) return address.status();
    report.members.push_back({.id = id,
                              .address = address.ok() ? *address : node.address,
                              .kind = member.Field("kind").text,
                              .self = self,
                              .priority = member.Field("priority").integer,
                              .state = member.Field("state").text});
  }
  return report;
}

Result<NodeReport> AskMember(const NodeReport& asker, const ListedMember& member) {
  if (member.self) return asker;
  TRY(NodeReport report, AskStatus(asker.node.At(member.address)));
  // A read replica takes a new ID with each full sync, and the first release did not pass that on.
  const bool still_follows = member.kind == "read-replica" && report.group_id == asker.group_id;
  if (report.node_id != member.id && !still_follows) {
    return Error(fmt::format("{}: another node has this address", FormatHostPort(member.address)));
  }
  return report;
}

Result<NodeReport> FindPrimary(const Remote& node, int64_t after_term) {
  const auto deadline = std::chrono::steady_clock::now() + 10s;
  while (std::chrono::steady_clock::now() < deadline) {
    Result<NodeReport> report = AskStatus(node);
    // A node that changes its role closes its connections, this one perhaps among them.
    if (!report.ok()) report = AskStatus(node);
    if (!report.ok() && after_term == 0) return report;
    if (report.ok() && !report->IsPrimary() && report->primary) {
      report = AskStatus(node.At(*report->primary));
    }
    if (report.ok() && report->IsPrimary() && report->term > after_term) return report;
    std::this_thread::sleep_for(20ms);
  }
  return Error(fmt::format("{} knows of no {}primary that answers; see `holdfast status`",
                           FormatHostPort(node.address), after_term == 0 ? "" : "new "));
}

Result<NodeReport> HandOver(const NodeReport& primary, const std::optional<HostPort>& target) {
  TRY(RequestHandover(primary, target));
  TRY(NodeReport next, FindPrimary(primary.node, primary.term));
  const std::string address = FormatHostPort(next.node.address);
  if (next.node_id == primary.node_id || (target && next.node.address != *target)) {
    return Error(fmt::format("the handover failed, and the primary is {}", address));
  }
  fmt::print("The primary is now {}, in term {}.\n", address, next.term);
  return next;
}

}  // namespace holdfast::cli
