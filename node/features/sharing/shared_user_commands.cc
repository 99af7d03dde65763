// The subcommands of ACL that change the group's users, or their place in this node's files.

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "node/command/call.h"
#include "node/config/live_settings.h"
#include "node/config/settings.h"
#include "node/engine/engine.h"
#include "node/engine/work.h"
#include "node/features/acl/acl.h"
#include "node/features/acl/user.h"
#include "node/features/sharing/sharing.h"
#include "node/features/sharing/values.h"

namespace holdfast {
namespace {

Status WithCode(const Status& status) {
  return status.ok() ? Ok() : Error(fmt::format("ERR {}", status.message()));
}

Status AnswerOk(Reply& reply) { return reply.Simple("OK"), Ok(); }

// A command that is run on each member in turn finds its work done by the second. So it may remove
// a password again, and adds a selector only once.
std::vector<std::string> RepeatableRules(Args rules, const User& user, const SharedState& state) {
  std::vector<std::string> repeatable;
  for (const std::string_view rule : rules) {
    if (rule.starts_with('<') || rule.starts_with('!')) {
      const std::string hash =
          rule[0] == '<' ? PasswordHash(rule.substr(1)) : std::string(rule.substr(1));
      if (!user.no_password && state.WasRemovedElsewhere(user.name, hash)) {
        repeatable.push_back("#" + hash);
      }
    }
    repeatable.emplace_back(rule);
  }
  return repeatable;
}

void DropRepeatedSelectors(User& user) {
  std::set<std::string> seen;
  const auto repeated = [&](const Selector& one) { return !seen.insert(one.Describe()).second; };
  user.selectors.erase(std::remove_if(user.selectors.begin() + 1, user.selectors.end(), repeated),
                       user.selectors.end());
}

Result<SharedValues> PlanUser(const Sharing::Basis& basis, const SharedState& state,
                              const Settings& settings, const CommandTable& table) {
  const std::string name(basis.args[2]);
  const bool channels_open = settings.acl_pubsub_default == ChannelDefault::kAllChannels;
  const auto former = basis.users.find(name);
  User user = former != basis.users.end() ? *former->second : User(name, table, channels_open);
  const Args given = basis.args.subspan(3);
  const std::vector<std::string> rules = basis.in_group
                                             ? RepeatableRules(given, user, state)
                                             : std::vector<std::string>(given.begin(), given.end());
  const std::vector<std::string_view> views(rules.begin(), rules.end());
  if (const auto bad = user.Apply(views, table, channels_open)) {
    if (bad->unclosed) return Error(fmt::format("ERR {} starting at '{}'.", bad->why, bad->rule));
    return Error(fmt::format("ERR Error in ACL SETUSER modifier '{}': {}", bad->rule, bad->why));
  }
  if (basis.in_group) DropRepeatedSelectors(user);
  return SharedValues{{UserItem(name), user.Describe()}};
}

// ACL SETUSER name [rule ...]
Status SetUser(Call& call) {
  TRY(WithCode(CheckUserName(call.Arg(2))));
  Sharing& sharing = call.state<Sharing>();
  const auto plan = [&sharing, &settings = call.work().engine().settings(),
                     &table = call.commands()](const Sharing::Basis& basis) {
    return PlanUser(basis, sharing.state(), *settings.Get(), table);
  };
  return sharing.Change(call, plan, AnswerOk);
}

// ACL DELUSER name [name ...]
Status DeleteUsers(Call& call) {
  const auto deleted = std::make_shared<int64_t>();
  const auto plan = [deleted](const Sharing::Basis& basis) -> Result<SharedValues> {
    SharedValues gone;
    *deleted = 0;
    for (const std::string_view name : basis.args.subspan(2)) {
      if (name == "default") return Error("ERR The 'default' user cannot be removed");
      // One that this node lacks may be in another member's file.
      if (gone.try_emplace(UserItem(name)).second && basis.users.contains(name)) ++*deleted;
    }
    return gone;
  };
  return call.state<Sharing>().Change(
      call, plan, [deleted](Reply& reply) { return reply.Integer(*deleted), Ok(); });
}

Status NeedFile(Call& call) {
  if (!call.settings().aclfile.empty()) return Ok();
  return Error(
      "ERR This Redis instance is not configured to use an ACL file. Set aclfile, or store users "
      "in the "
      "configuration file with CONFIG REWRITE.");
}

Status Load(Call& call) {
  TRY(NeedFile(call));
  SharedState& state = call.state<Sharing>().state();
  const Result<Users> users =
      ReadUsers(call.settings(), call.commands(), state.PasswordHashInEffect());
  TRY(WithCode(users.status()));
  const auto plan = [loaded = ValuesOf(*users)](const Sharing::Basis& basis) {
    SharedValues values = loaded;
    for (const auto& [name, user] : basis.users) values.try_emplace(UserItem(name));
    values.emplace(kLoadedUsersItem, DigestOfUsers(loaded));
    return values;
  };
  return call.state<Sharing>().Change(call, plan, [&state, users = *users](Reply& reply) {
    state.NoteInFiles({}, &users);
    return AnswerOk(reply);
  });
}

Status Save(Call& call) {
  TRY(NeedFile(call));
  const Users users = call.state<Sharing>().acl().users();
  TRY(WithCode(WriteUserFile(users, call.settings())));
  call.state<Sharing>().state().NoteInFiles({}, &users);
  return call.ReplyOk();
}

constexpr uint32_t kOperator = kAdmin | kDangerous | kNoScript | kWhileLoading | kWhileStale;

constexpr Command kCommands[] = {
    {.name = "acl|setuser",
     .run = SetUser,
     .arity = -3,
     .flags = kOperator | kSecret | kOwnThread,
     .syntax = "name [rule ...]",
     .summary = "Makes or changes a user, for the [whole group](shared-state.md).",
     .differs = "RESTORE validates payloads whatever the rules say."},
    {.name = "acl|deluser",
     .run = DeleteUsers,
     .arity = -3,
     .flags = kOwnThread | kOperator,
     .syntax = "name [name ...]",
     .summary = "Deletes users, and closes their connections."},
    {.name = "acl|load",
     .run = Load,
     .arity = 2,
     .flags = kOwnThread | kOperator,
     .summary = "Replaces the group's users with those in this node's `aclfile`, all or none.",
     .differs = "If the file leaves out the default user, `requirepass` still guards it."},
    {.name = "acl|save",
     .run = Save,
     .arity = 2,
     .flags = kOperator,
     .summary = "Writes the users to `aclfile`."},
};

}  // namespace

std::span<const Command> SharedUserCommands() { return kCommands; }

}  // namespace holdfast
