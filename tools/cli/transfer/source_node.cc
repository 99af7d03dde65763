#include "tools/cli/transfer/source_node.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/text/number.h"
#include "tools/cli/transfer/ownership.h"

namespace holdfast::cli {
namespace {

using Strings = std::vector<std::string>;

constexpr std::chrono::seconds kTimeout(2);

// From lines such as "slave0:ip=10.0.0.2,port=6379,state=online".
std::vector<HostPort> ListedReplicas(std::string_view info) {
  std::vector<HostPort> replicas;
  for (int number = 0;; ++number) {
    const std::string line = InfoField(info, fmt::format("slave{}", number));
    if (line.empty()) return replicas;
    std::map<std::string, std::string> fields = absl::StrSplit(line, absl::ByAnyChar(",="));
    if (const auto address = NamedAddress(fields["ip"], fields["port"])) {
      replicas.push_back(*address);
    }
  }
}

}  // namespace

std::optional<HostPort> NamedAddress(std::string_view host, std::string_view port) {
  const auto plain = [](char c) {
    return absl::ascii_isalnum(c) || c == '.' || c == ':' || c == '-' || c == '_';
  };
  const int64_t number = ParseInteger(port).value_or(0);
  if (host.empty() || !std::ranges::all_of(host, plain) || number < 1 || number > UINT16_MAX) {
    return std::nullopt;
  }
  return HostPort{std::string(host), static_cast<uint16_t>(number)};
}

Result<SourceNode> AskSourceNode(const Remote& node) {
  TRY(const Value info, node.Call(Strings{"INFO"}, kTimeout));
  const auto field = [&](std::string_view name) { return InfoField(info.text, name); };
  const auto number = [&](std::string_view name) {
    return static_cast<uint64_t>(ParseInteger(field(name)).value_or(0));
  };
  if (field("redis_mode") == "sentinel" || field("server_mode") == "sentinel") {
    return Error(
        fmt::format("{} is a Sentinel: name a node that it watches", FormatHostPort(node.address)));
  }
  if (field("master_replid").empty()) {
    return Error(fmt::format("{} reports no replication ID", FormatHostPort(node.address)));
  }
  const std::string previous = field("master_replid2");
  return SourceNode{
      .address = node.address,
      .history = field("master_replid"),
      .previous_history = previous.find_first_not_of('0') == std::string::npos ? "" : previous,
      .offset = number("master_repl_offset"),
      .backlog_start = number("repl_backlog_first_byte_offset"),
      .is_primary = field("role") == "master",
      .upstream = NamedAddress(field("master_host"), field("master_port")),
      .upstream_linked = field("master_link_status") == "up",
      .replicas = ListedReplicas(info.text),
      .counts_replicas = !field("min_slaves_good_slaves").empty(),
      .clustered = field("cluster_enabled") == "1",
      .has_subscribers = number("pubsub_channels") != 0,
      .has_blocked_clients = number("blocked_clients") != 0};
}

Result<bool> RefusesWrites(const Remote& primary, const SourceNode& node) {
  // With fewer, it may be refusing only until a replica returns.
  constexpr int64_t kOutOfReach = 100;
  if (!node.counts_replicas) return false;
  const std::string name = "min-replicas-to-write";
  TRY(const Value setting, primary.Call(Strings{"CONFIG", "GET", name}, kTimeout));
  return ParseInteger(setting.Field(name).text).value_or(0) >= kOutOfReach;
}

Result<ClusterView> AskClusterView(const Remote& primary) {
  enum Column : size_t { kFlags = 2, kFirstSlot = 8 };
  const Strings request{"CLUSTER", "NODES"};
  TRY(const Value nodes, primary.Call(request, kTimeout));
  std::optional<ClusterView> view;
  bool whole = true;
  for (const std::string& line : Strings(absl::StrSplit(nodes.text, absl::ByAnyChar("\r\n")))) {
    const Strings columns = absl::StrSplit(line, ' ');
    if (columns.size() < kFirstSlot) continue;
    const auto flagged = [&](const char* flag) {
      return columns[kFlags].find(flag) != std::string::npos;
    };
    if (!flagged("master")) continue;
    if (columns.size() > kFirstSlot && flagged("fail")) whole = false;
    if (!flagged("myself")) continue;
    view.emplace();
    for (const std::string& range : std::span(columns).subspan(kFirstSlot)) {
      view->moving_slots = view->moving_slots || range.starts_with('[');
      view->slots |= SlotSet::Parse(range).value_or(SlotSet());
    }
  }
  if (!view)
    return Error(fmt::format("{} is no longer a primary", FormatHostPort(primary.address)));
  view->whole = whole;
  return *view;
}

}  // namespace holdfast::cli
