#include <fmt/core.h>

#include <iostream>
#include <tuple>

#include "tools/cli/subcommand.h"
#include "tools/cli/survey.h"

namespace holdfast::cli {
namespace {

// Says what each other member means for the data, and refuses if recovery would lose more than it
// must.
Status Assess(const NodeReport& survivor) {
  size_t voters = 0;
  size_t answering = 0;
  NodeReport newest = survivor;
  for (const ListedMember& member : survivor.members) {
    if (member.kind == "read-replica") continue;
    const size_t votes = member.kind == "voter" ? 1 : 0;
    voters += votes;
    const Result<NodeReport> report = AskMember(survivor, member);
    if (!report.ok()) {
      fmt::print("{}\n", report.status().message());
      continue;
    }
    const std::string address = FormatHostPort(member.address);
    if (report->IsPrimary()) return Error(fmt::format("{} is a working primary", address));
    fmt::print("{}: its log ends at entry {} of term {}\n", address, report->last_index,
               report->last_term);
    answering += votes;
    if (std::tie(report->last_term, report->last_index) >
        std::tie(newest.last_term, newest.last_index)) {
      newest = *report;
    }
  }
  if (2 * answering > voters) {
    return Error("a majority is running, and elects a primary once its nodes reach each other");
  }
  if (newest.node_id != survivor.node_id) {
    return Error(fmt::format("{} has a newer log, so recover that node instead",
                             FormatHostPort(newest.node.address)));
  }
  return Ok();
}

bool Confirmed(const Arguments& arguments) {
  if (arguments.options.contains("yes")) return true;
  fmt::print("Type 'recover' to go on:\n");
  std::string answer;
  return std::cin >> answer && answer == "recover";
}

Status Run(const Arguments& arguments) {
  TRY(const Remote node, Remote::FromArguments(arguments));
  TRY(const NodeReport survivor, AskStatus(node));
  const std::string address = FormatHostPort(node.address);
  if (survivor.members.empty()) return Error(fmt::format("{} belongs to no group", address));
  TRY(Assess(survivor));
  fmt::print(
      "\nThis makes {} the only member of a new group.\n"
      "- Acknowledged writes that only the missing nodes stored are lost.\n"
      "- Writes in its log that were never acknowledged take effect.\n"
      "- If the missing nodes are in fact running, there will be two primaries.\n"
      "- Every other node must be emptied before it can join again.\n",
      address);
  if (!Confirmed(arguments)) return Error("nothing was changed");
  const std::vector<std::string> request{"HOLDFAST", "RECOVER"};
  TRY(node.Call(request));
  TRY(FindPrimary(node));
  fmt::print("{} is the primary. Add nodes with `holdfast member add`.\n", address);
  return Ok();
}

}  // namespace

Subcommand RecoverSubcommand() {
  std::vector<Option> options = Remote::Options();
  options.push_back({"yes", nullptr, "do not ask before going on"});
  return {.name = "recover",
          .usage = "",
          .summary = "Revive a group that has lost its majority for good, from one survivor.",
          .options = std::move(options),
          .run = Run};
}

}  // namespace holdfast::cli
