#include <fmt/core.h>

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "tools/cli/cluster/map_report.h"
#include "tools/cli/differences.h"
#include "tools/cli/subcommand.h"
#include "tools/cli/survey.h"
#include "tools/cli/table.h"

namespace holdfast::cli {
namespace {

// Empty for a node that is ready.
std::string_view TroubleOf(const NodeReport& report) {
  const auto self = std::ranges::find_if(report.members, &ListedMember::self);
  const std::string_view state = self == report.members.end() ? std::string_view() : self->state;
  if (state == "loading") return "is loading its data";
  if (state == "busy") return "is busy with long work, or far behind in applying the log";
  if (state == "no-room") return "has more data than its maxmemory allows";
  return state == "disk-failed" ? "cannot write to its disk" : "";
}

// Only its source lists a read replica.
void AddReadReplicas(const NodeReport& source, std::vector<ListedMember>& listed) {
  for (const ListedMember& member : source.members) {
    const bool is_new = std::ranges::count(listed, member.address, &ListedMember::address) == 0;
    if (member.kind == "read-replica" && !member.self && is_new) listed.push_back(member);
  }
}

// Each member speaks for itself, so the table also shows nodes that disagree.
// Returns the view without the members that do not answer.
NodeReport PrintMembers(const NodeReport& view) {
  NodeReport answering = view;
  answering.members.clear();
  Table rows{{"ADDRESS", "ROLE", "KIND", "PRIORITY", "TERM", "APPLIED", "LAG", "ID"}};
  std::string problems;
  std::vector<ListedMember> listed = view.members;
  for (size_t at = 0; at < listed.size(); ++at) {
    const ListedMember member = listed[at];
    const std::string address = FormatHostPort(member.address);
    const Result<NodeReport> report = AskMember(view, member);
    if (!report.ok()) {
      const bool missing = member.state == "missing";
      rows.push_back({address, missing ? "missing" : "unreachable", member.kind, "-", "-", "-", "-",
                      member.id});
      problems += fmt::format("{}\n", report.status().message());
      if (missing) {
        problems += fmt::format("If it is gone for good: holdfast member remove {}\n", address);
      }
      continue;
    }
    answering.members.push_back(member);
    AddReadReplicas(*report, listed);
    const int64_t lag = std::max<int64_t>(view.commit_index - report->applied_index, 0);
    rows.push_back({address, report->role, report->IsDamaged() ? "damaged" : member.kind,
                    std::to_string(member.priority), std::to_string(report->term),
                    std::to_string(report->applied_index),
                    view.IsPrimary() ? std::to_string(lag) : "-", report->node_id});
    const std::string_view trouble = TroubleOf(*report);
    if (!trouble.empty()) problems += fmt::format("{} {}\n", address, trouble);
  }
  PrintTable(rows);
  fmt::print("{}", problems);
  return answering;
}

void PrintDifferences(const Differences& differences) {
  for (const Difference& one : differences.found) fmt::print("Members differ in {}\n", one.summary);
  if (!differences.found.empty()) fmt::print("{}\n", kAdviceOnDifferences);
  for (const std::string& note : differences.notes) fmt::print("{}\n", note);
}

Status Run(const Arguments& arguments) {
  TRY(const Remote node, Remote::FromArguments(arguments));
  TRY(NodeReport view, AskStatus(node));
  if (view.role == "forming") {
    return Error(fmt::format("{} is loading, or waits for its peers or to be added to a group",
                             FormatHostPort(node.address)));
  }
  if (!view.IsPrimary() && view.primary) {
    Result<NodeReport> primary = AskStatus(node.At(*view.primary));
    if (primary.ok() && primary->IsPrimary()) view = *std::move(primary);
  }
  fmt::print("Group {}\n", view.group_id);
  PrintDifferences(CompareMembers(PrintMembers(view)));
  // A node that is not in Cluster mode refuses the question.
  if (const Result<MapReport> map = AskMap(view.node); map.ok() && !map->cluster_id.empty()) {
    fmt::print("In cluster {} it is group {}, with {}; see `holdfast cluster status`.\n",
               map->cluster_id, map->group_id, CountText(map->owned.size(), "slot"));
  }
  return view.IsPrimary() ? Ok() : Error("no primary was found");
}

}  // namespace

Subcommand StatusSubcommand() {
  return {.name = "status",
          .usage = "",
          .summary =
              "Show each member's role, term and lag, and where they differ. Fails if there is no "
              "primary.",
          .options = Remote::Options(),
          .run = Run};
}

}  // namespace holdfast::cli
