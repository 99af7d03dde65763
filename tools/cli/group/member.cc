#include <fmt/core.h>

#include <algorithm>

#include "tools/cli/subcommand.h"
#include "tools/cli/survey.h"

namespace holdfast::cli {
namespace {

Status Add(const NodeReport& primary, const std::string& address) {
  const std::vector<std::string> request{"HOLDFAST", "ADD-MEMBER", address};
  TRY(primary.node.Call(request));
  fmt::print("Added {}. It votes once it has caught up; `holdfast status` shows when.\n", address);
  return Ok();
}

// Each source remembers its own. Returns whether `view` or a node that it lists missed that one.
Result<bool> ForgetReadReplica(const NodeReport& view, const std::string& name) {
  const auto is_it = [&](const ListedMember& member) {
    return member.state == "missing" && member.IsNamed(name);
  };
  const std::vector<std::string> request{"HOLDFAST", "REMOVE-MEMBER", name};
  bool forgotten = false;
  for (const ListedMember& member : view.members) {
    if (member.state == "missing" || member.state == "unreachable") continue;
    const Result<NodeReport> source = AskMember(view, member);
    if (!source.ok() || std::ranges::none_of(source->members, is_it)) continue;
    TRY(source->node.Call(request));
    forgotten = true;
  }
  return forgotten;
}

Status Remove(NodeReport primary, const std::string& name) {
  const auto named = [&](const ListedMember& member) {
    return member.kind != "read-replica" && member.IsNamed(name);
  };
  TRY(const bool forgotten, ForgetReadReplica(primary, name));
  const auto found = std::ranges::find_if(primary.members, named);
  if (forgotten && found == primary.members.end()) {
    fmt::print("Forgot the missing read replica {}.\n", name);
    return Ok();
  }
  const bool is_primary = std::ranges::any_of(
      primary.members, [&](const ListedMember& member) { return member.self && named(member); });
  if (is_primary) {
    TRY(primary, HandOver(primary, std::nullopt));
  }
  const std::vector<std::string> request{"HOLDFAST", "REMOVE-MEMBER", name};
  TRY(primary.node.Call(request));
  fmt::print("Removed {}. It can be stopped now.\n", name);
  return Ok();
}

Status Run(const Arguments& arguments) {
  const std::string& action = arguments.words[0];
  if (action != "add" && action != "remove") {
    return Error(fmt::format("expected 'add' or 'remove', not '{}'", action));
  }
  TRY(const Remote node, Remote::FromArguments(arguments));
  TRY(const NodeReport primary, FindPrimary(node));
  return action == "add" ? Add(primary, arguments.words[1]) : Remove(primary, arguments.words[1]);
}

}  // namespace

Subcommand MemberSubcommand() {
  return {.name = "member",
          .usage = "add HOST:PORT | remove HOST:PORT | remove ID",
          .summary =
              "Add an empty node that was started with --peers, or remove a member or a missing "
              "read replica.",
          .min_words = 2,
          .max_words = 2,
          .options = Remote::Options(),
          .run = Run};
}

}  // namespace holdfast::cli
