#include "node/command/call.h"
#include "node/command/min_replicas.h"
#include "node/config/group_options.h"
#include "node/config/live_settings.h"
#include "node/config/setting_table.h"
#include "node/config/settings.h"
#include "node/features/acl/acl.h"
#include "node/features/acl/user.h"
#include "node/features/configuration/configuration.h"
#include "node/features/group_handle.h"
#include "node/features/sharing/sharing.h"
#include "node/features/sharing/values.h"

namespace holdfast {
namespace {

// Only the node that took the command knows a new password. The others have its hash.
std::string ShownPassword(const Configuration& config, const std::string& known) {
  const std::string hash = config.sharing.state().PasswordHashInEffect();
  return hash == RequirePassHash(known) ? known : hash.empty() ? "" : "#" + hash;
}

// CONFIG GET pattern [pattern ...]
Status ConfigGet(Call& call) {
  const Configuration& config = call.state<Configuration>();
  const auto found = GetSettings(*config.settings.Get(), call.ArgsFrom(2));
  call.reply().Map(found.size());
  for (const auto& [name, value] : found) {
    call.reply().Bulk(name);
    call.reply().Bulk(IsWord(name, "requirepass") ? ShownPassword(config, value) : value);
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

Status ChangeOwn(const Configuration& config, const std::vector<std::string>& words) {
  TRY(config.settings.Change(std::vector<std::string_view>(words.begin(), words.end())));
  config.sharing.state().UpdatePasswords();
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
  const Configuration& config = call.state<Configuration>();
  config.group->SetLogging(logging, [&config, changes = std::move(changes),
                                     resume = call.Suspend()](const Status& switched) {
    const Status status =
        switched.ok()
            ? ChangeOwn(config, changes.own)
            : Error("ERR CONFIG SET failed (possibly related to argument 'appendonly') - " +
                    std::string(switched.message()));
    if (status.ok()) {
      config.sharing.state().Override(WithDefaultUser(changes.shared, config.acl.users()), nullptr);
    }
    resume([status](Reply& reply) { return AnswerWith(status, reply); });
  });
  return Ok();
}

// CONFIG SET name value [name value ...]
Status ConfigSet(Call& call) {
  if (call.ArgCount() % 2 != 0) return SyntaxError();
  const Configuration& config = call.state<Configuration>();
  const std::shared_ptr<const Settings> former = config.settings.Get();
  TRY(const Settings changed, WithChanges(*former, call.ArgsFrom(2)));
  if (changed.min_replicas_to_write != former->min_replicas_to_write ||
      changed.min_replicas_max_lag_seconds != former->min_replicas_max_lag_seconds) {
    if (const Status held = CheckMinReplicas(changed, config.group->status()); !held.ok()) {
      return Error(
          "ERR CONFIG SET failed (possibly related to argument 'min-replicas-to-write') - " +
          std::string(held.message()));
    }
  }
  if (changed.replica_serve_stale_data && !former->replica_serve_stale_data) {
    TRY(call.CheckLoginIsCurrent());
  }
  // Nothing may fail once the log is switched, or the group has its part.
  TRY(config.settings.Check(call.ArgsFrom(2)));
  Changes changes = Divide(call.ArgsFrom(2), changed);
  if (changed.appendonly != former->appendonly) {
    return SwitchLogThenSet(call, changed.appendonly, std::move(changes));
  }
  if (changes.shared.empty()) return AnswerWith(ChangeOwn(config, changes.own), call.reply());
  return config.sharing.Change(
      call,
      [shared = std::move(changes.shared)](const Sharing::Basis& basis) {
        return WithDefaultUser(shared, basis.users);
      },
      [&config, own = std::move(changes.own)](Reply& reply) {
        return AnswerWith(ChangeOwn(config, own), reply);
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
  const Configuration& config = call.state<Configuration>();
  const Users users = config.acl.users();
  Settings stored = *config.settings.Get();
  const bool with_users = stored.aclfile.empty();
  if (with_users) stored.users = UserLines(users, stored, call.commands());
  if (PasswordsIn(stored).has_users && stored.peer_secret.empty() &&
      stored.peer_secret_file.empty() && config.sharing.IsMember()) {
    return Error(
        "ERR Rewriting config file: it would define users and no requirepass, so this member "
        "could not start without a peer secret. The group keeps its users without a rewrite.");
  }
  TRY(config.settings.Rewrite(stored));
  SharedValues written = ValuesOf(stored);
  if (!with_users) written.merge(DefaultUserFrom(stored, call.commands()));
  config.sharing.state().NoteInFiles(std::move(written), with_users ? &users : nullptr);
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
};

}  // namespace

std::span<const Command> ConfigCommands() { return kCommands; }

}  // namespace holdfast
