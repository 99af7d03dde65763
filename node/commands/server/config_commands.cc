#include "node/acl/acl.h"
#include "node/acl/user.h"
#include "node/client/client_registry.h"
#include "node/commands/call.h"
#include "node/config/setting_table.h"
#include "node/config/settings.h"
#include "node/group_options.h"
#include "node/introspection/traffic.h"
#include "node/listeners.h"
#include "node/min_replicas.h"
#include "node/net/file_limit.h"
#include "node/node.h"
#include "node/shared/sharing.h"
#include "node/shared/values.h"
#include "node/tls/certificates.h"
#include "node/trouble/trouble.h"
#include "replication/group.h"

namespace holdfast {
namespace {

// Only the node that took the command knows a new password. The others have its hash.
std::string ShownPassword(Node& node, const std::string& known) {
  const std::string hash = node.sharing().state().PasswordHashInEffect();
  return hash == RequirePassHash(known) ? known : hash.empty() ? "" : "#" + hash;
}

// CONFIG GET pattern [pattern ...]
Status ConfigGet(Call& call) {
  const auto found = GetSettings(*call.node().settings(), call.ArgsFrom(2));
  call.reply().Map(found.size());
  for (const auto& [name, value] : found) {
    call.reply().Bulk(name);
    call.reply().Bulk(IsWord(name, "requirepass") ? ShownPassword(call.node(), value) : value);
  }
  return Ok();
}

// A request's changes, by whom they concern.
struct Changes {
  SharedValues shared;
  std::vector<std::string> own;  // Names and values in turn.
};

Changes Divide(Args names_and_values, const Settings& changed) {
  const SharedValues all = ValuesOf(changed);
  Changes changes;
  for (size_t at = 0; at < names_and_values.size(); at += 2) {
    const Setting* setting = FindSetting(names_and_values[at]);
    const auto shared = setting == nullptr ? all.end() : all.find(SettingItem(setting->name));
    if (shared != all.end()) changes.shared.insert(*shared);
    if (shared == all.end() || shared->first == kPasswordItem) {
      changes.own.insert(changes.own.end(), {std::string(names_and_values[at]),
                                             std::string(names_and_values[at + 1])});
    }
  }
  return changes;
}

// A new `requirepass` is the default user's only password.
SharedValues WithDefaultUser(SharedValues values, const Users& users) {
  if (const auto password = values.find(kPasswordItem); password != values.end()) {
    User user = *users.at("default");
    user.SetOnlyPassword(*password->second);
    values.emplace(kDefaultUserItem, user.Describe());
  }
  return values;
}

Status ChangeOwn(Node& node, const std::vector<std::string>& words) {
  const std::vector<std::string_view> changes(words.begin(), words.end());
  TRY(node.clients().listeners().ChangeSettings(changes));
  node.sharing().state().UpdatePasswords();
  return Ok();
}

Status AnswerWith(Status outcome, Reply& reply) {
  if (outcome.ok()) reply.Simple("OK");
  return outcome;
}

// Turning the log on takes a snapshot, which may fail, so the settings change only after it. Only a
// node that is in no group gets this far.
Status SwitchLogThenSet(Call& call, bool logging, Changes changes) {
  if (!call.CanWait()) return Error("ERR appendonly cannot be changed inside a transaction");
  Node& node = call.node();
  node.group().SetLogging(logging, [&node, changes = std::move(changes),
                                    resume = call.Suspend()](const Status& switched) {
    const Status status =
        switched.ok()
            ? ChangeOwn(node, changes.own)
            : Error("ERR CONFIG SET failed (possibly related to argument 'appendonly') - " +
                    std::string(switched.message()));
    if (status.ok()) {
      node.sharing().state().Override(WithDefaultUser(changes.shared, node.acl().users()), nullptr);
    }
    resume([status](Reply& reply) { return AnswerWith(status, reply); });
  });
  return Ok();
}

// CONFIG SET name value [name value ...]
Status ConfigSet(Call& call) {
  if (call.ArgCount() % 2 != 0) return SyntaxError();
  Node& node = call.node();
  const std::shared_ptr<const Settings> former = node.settings();
  TRY(const Settings changed, WithChanges(*former, call.ArgsFrom(2)));
  if (changed.min_replicas_to_write != former->min_replicas_to_write ||
      changed.min_replicas_max_lag_seconds != former->min_replicas_max_lag_seconds) {
    if (const Status held = CheckMinReplicas(changed, node.group().status()); !held.ok()) {
      return Error(
          "ERR CONFIG SET failed (possibly related to argument 'min-replicas-to-write') - " +
          std::string(held.message()));
    }
  }
  if (changed.replica_serve_stale_data && !former->replica_serve_stale_data) {
    TRY(CheckLoginIsCurrent(call));
  }
  TRY(node.clients().listeners().CheckMove(call.ArgsFrom(2)));
  Changes changes = Divide(call.ArgsFrom(2), changed);
  if (changed.appendonly != former->appendonly) {
    return SwitchLogThenSet(call, changed.appendonly, std::move(changes));
  }
  if (changes.shared.empty()) return AnswerWith(ChangeOwn(node, changes.own), call.reply());
  // Nothing may fail once the group has its part.
  if (changed.maxclients > former->maxclients) TRY(CheckFileLimit(changed));
  TRY(Certificates().Update(changed, call.ArgsFrom(2)));
  return node.sharing().Change(
      call,
      [shared = std::move(changes.shared)](const Sharing::Basis& basis) {
        return WithDefaultUser(shared, basis.users);
      },
      [&node, own = std::move(changes.own)](Reply& reply) {
        return AnswerWith(ChangeOwn(node, own), reply);
      });
}

// The default user that a start makes of `requirepass`, unless the ACL file describes another.
SharedValues DefaultUserFrom(Settings settings, const CommandTable& table) {
  const Result<Users> with_file = ReadUsers(settings, table);
  settings.aclfile.clear();
  const Result<Users> without = ReadUsers(settings, table);
  if (!with_file.ok() || !without.ok()) return {};
  const bool same = with_file->at("default")->Describe() == without->at("default")->Describe();
  return same ? ValuesOf(*without) : SharedValues();
}

// CONFIG REWRITE
Status ConfigRewrite(Call& call) {
  Node& node = call.node();
  const Users users = node.acl().users();
  Settings stored = *node.settings();
  const bool with_users = stored.aclfile.empty();
  if (with_users) stored.users = UserLines(users, stored, node.commands());
  if (PasswordsIn(stored).has_users && stored.peer_secret.empty() &&
      stored.peer_secret_file.empty() && node.sharing().IsMember()) {
    return Error(
        "ERR Rewriting config file: it would define users and no requirepass, so this member "
        "could not start without a peer secret. The group keeps its users without a rewrite.");
  }
  TRY(node.RewriteSettings(stored));
  SharedValues written = ValuesOf(stored);
  if (!with_users) written.merge(DefaultUserFrom(stored, node.commands()));
  node.sharing().state().NoteInFiles(std::move(written), with_users ? &users : nullptr);
  return call.ReplyOk();
}

// CONFIG RESETSTAT
Status ConfigResetStat(Call& call) {
  call.node().traffic().Reset();
  call.node().trouble().ForgetBigBatches();
  return call.ReplyOk();
}

constexpr uint32_t kOperator = kAdmin | kDangerous | kNoScript | kWhileLoading | kWhileStale;

constexpr Command kCommands[] = {
    {.name = "config|get",
     .run = ConfigGet,
     .arity = -3,
     .flags = kOperator,
     .syntax = "pattern [pattern ...]",
     .summary = "Gives the settings whose names match."},
    {.name = "config|set",
     .run = ConfigSet,
     .arity = -4,
     .flags = kOperator | kSecret | kOwnThread,
     .syntax = "name value [name value ...]",
     .summary = "Changes settings, all of them or none."},
    {.name = "config|rewrite",
     .run = ConfigRewrite,
     .arity = 2,
     .flags = kOperator,
     .summary = "Writes the settings to the file that the server was started with."},
    {.name = "config|resetstat",
     .run = ConfigResetStat,
     .arity = 2,
     .flags = kOperator,
     .summary = "Zeroes the counters that INFO shows."},
};

}  // namespace

std::span<const Command> ConfigCommands() { return kCommands; }

}  // namespace holdfast
