#include "node/features/acl/acl.h"

#include <fmt/core.h>

#include "base/clock.h"
#include "node/command/client.h"
#include "node/command/client_list.h"
#include "node/command/client_registry.h"
#include "node/command/command_table.h"
#include "node/command/dispatcher.h"
#include "node/config/live_settings.h"
#include "node/config/settings.h"
#include "node/engine/engine.h"
#include "node/engine/shard_worker.h"
#include "node/features/acl/login.h"
#include "node/features/acl/user.h"
#include "node/features/pubsub/broker.h"

namespace holdfast {
namespace {

std::string_view NameOf(Denial::Kind kind) {
  return kind == Denial::Kind::kCommand ? "command"
         : kind == Denial::Kind::kKey   ? "key"
                                        : "channel";
}

// A node that is behind its group lets in clients that the others refuse already.
bool CameTooLate(const Login& login, const User& user) {
  return user.changed_ms != 0 && login.since_ms > user.changed_ms &&
         !user.AcceptsHash(login.password_hash);
}

// Whoever may log in may find the primary, and hear of a new one.
bool IsDiscovery(const Client& client, const Command& command) {
  return client.is_sentinel && !command.Has(kAdmin | kDangerous);
}

// On the client's thread.
void CloseIfItHearsTooMuch(Client& client, const User& user) {
  if (client.is_sentinel) return;
  for (const Space space : kSpaces) {
    for (const std::string& name : client.subscriptions.names(space)) {
      if (user.AllowsChannel(name, space == Space::kPatterns)) continue;
      client.EndEverything();
      client.Kill();
      return;
    }
  }
}

// It leaves CLIENT LIST at once, though only its own thread can close it.
void Dismiss(ClientRegistry& clients, Client& client) {
  clients.Remove(client);
  client.Kill();
}

void DismissForbiddenSubscribers(ClientRegistry& clients, const Broker& broker, const Users& users,
                                 const Client* asker) {
  for (const Space space : kSpaces) {
    for (const auto& [id, name] : broker.NamesByClient(space)) {
      const std::shared_ptr<Client> client = clients.Find(id);
      if (client == nullptr || client.get() == asker) continue;
      const auto user = users.find(client->labels().user);
      if (user != users.end() && !user->second->AllowsChannel(name, space == Space::kPatterns)) {
        Dismiss(clients, *client);
      }
    }
  }
}

}  // namespace

std::string DescribeDenial(const Denial& denial, const User& user, const Command& command,
                           Args args, bool names_object) {
  if (denial.kind == Denial::Kind::kCommand) {
    return fmt::format("User {} has no permissions to run the '{}' command", user.name,
                       command.name);
  }
  if (!names_object) return fmt::format("No permissions to access a {}", NameOf(denial.kind));
  return fmt::format("User {} has no permissions to access the '{}' {}", user.name, args[denial.at],
                     NameOf(denial.kind));
}

std::span<const Command> AclCommands();

Acl::Acl(Dispatcher& dispatcher, const Broker& broker) : dispatcher_(dispatcher), broker_(broker) {
  dispatcher.set_permission_filter(*this);
  dispatcher.commands().Bind(AclCommands(), *this);
}

Status Acl::Connect(Client& client) {
  Welcome(client);
  if (client.worker.settings()->protected_mode && !client.endpoints.loopback && OpenToAll()) {
    return Error(
        "DENIED Holdfast is in protected mode: no password is set, so it accepts connections from "
        "this machine alone. Set one with requirepass, or start it with --protected-mode no if the "
        "network is trusted.");
  }
  return Ok();
}

bool Acl::OpenToAll() const {
  const std::lock_guard lock(mutex_);
  const User& user = *users_.at("default");
  return user.no_password && user.enabled;
}

void Acl::LogIn(Client& client, std::shared_ptr<const User> user, std::string password_hash) const {
  client.ChangeLabels([&](ClientLabels& labels) { labels.user = user->name; });
  Login& login = client.extensions.FindOrAdd<Login>();
  login.user = std::move(user);
  login.version = version_;
  login.password_hash = std::move(password_hash);
  login.since_ms = UnixMs();
}

void Acl::Welcome(Client& client) const {
  const std::lock_guard lock(mutex_);
  LogIn(client, users_.at("default"), "");
  client.authenticated = UserOf(client).no_password && UserOf(client).enabled;
}

Status Acl::Authenticate(Client& client, std::string_view user, std::string_view password) {
  {
    const std::string hash = PasswordHash(password);
    const std::lock_guard lock(mutex_);
    if (const auto found = users_.find(user);
        found != users_.end() && found->second->AcceptsHash(hash)) {
      LogIn(client, found->second, hash);
      client.authenticated = true;
      return Ok();
    }
  }
  Log(client, "auth", Origin::kTopLevel, "AUTH", user);
  return Error("WRONGPASS invalid username-password pair or user is disabled.");
}

bool Acl::Restricts(Client& client) {
  Login& login = LoginOf(client);
  if (login.version != version_.load(std::memory_order_acquire) && !client.scattered) {
    Renew(client, login);
  }
  return !login.user->unrestricted;
}

void Acl::Renew(Client& client, Login& login) {
  const std::lock_guard lock(mutex_);
  const auto found = users_.find(login.user->name);
  login.user = found != users_.end()
                   ? found->second
                   : std::make_shared<User>(login.user->name, dispatcher_.commands(), false);
  login.version = version_;
  if (client.authenticated && CameTooLate(login, *login.user)) {
    client.authenticated = false;
    client.Kill();
  }
}

Status Acl::Check(Client& client, const Command& command, Args args, Origin context) {
  return Restricts(client) ? CheckRules(client, command, args, context) : Ok();
}

Status Acl::CheckRules(Client& client, const Command& command, Args args, Origin context) {
  if (IsDiscovery(client, command)) return Ok();
  const User& user = UserOf(client);
  const std::optional<Denial> denial = user.Check(command, args);
  if (!denial) return Ok();
  if (context != Origin::kDryRun) {
    Log(client, NameOf(denial->kind), context, denial->at == 0 ? command.name : args[denial->at],
        user.name);
  }
  const bool in_script = context == Origin::kScript;
  return Error((in_script ? "ERR ACL failure in script: " : "NOPERM ") +
               DescribeDenial(*denial, user, command, args, false));
}

Status Acl::Recheck(const Login& login, const Command& command, Args args) const {
  const std::lock_guard lock(mutex_);
  const auto found = users_.find(login.user->name);
  if (found == users_.end() || CameTooLate(login, *found->second)) {
    return Error("NOAUTH Authentication required.");
  }
  const std::optional<Denial> denial = found->second->Check(command, args);
  return denial ? Error("NOPERM " + DescribeDenial(*denial, *found->second, command, args, false))
                : Ok();
}

void Acl::Log(const Client& client, std::string_view reason, Origin context,
              std::string_view object, std::string_view user) {
  std::string described = DescribeClient(client);
  described.pop_back();
  log_.Add({.reason = reason,
            .context = context == Origin::kScript  ? "lua"
                       : context == Origin::kMulti ? "multi"
                                                   : "toplevel",
            .object = std::string(object),
            .user = std::string(user),
            .client = std::move(described)},
           dispatcher_.engine().settings().Get()->acllog_max_len);
}

Status Acl::CheckLoginIsCurrent(const Client& client) const {
  return CheckLoginIsCurrent(UserOf(client), LoginOf(client).since_ms);
}

Status Acl::CheckLoginIsCurrent(const User& user, int64_t since_ms) const {
  // A default user without a password has none that could have been revoked.
  const bool anonymous = user.name == "default" && user.no_password;
  if (anonymous || !doubts_ || !doubts_(since_ms)) return Ok();
  return Error(
      "MASTERDOWN This member is not in touch with its group, so it cannot know that your password "
      "still holds, and keeps its data closed.");
}

Users Acl::users() const {
  const std::lock_guard lock(mutex_);
  return users_;
}

void Acl::Replace(Users users, const Client* asker) {
  const std::lock_guard lock(mutex_);
  const Users former = std::exchange(users_, std::move(users));
  ++version_;
  DismissForbiddenSubscribers(dispatcher_.clients(), broker_, users_, asker);
  for (const std::shared_ptr<Client>& client : dispatcher_.clients().All()) {
    const std::string name = client->labels().user;
    const auto found = users_.find(name);
    if (found == users_.end() && client.get() == asker) {
      client->Send({.write = [](Client& to, Reply&) { to.close_after_reply = true; }});
    } else if (found == users_.end()) {
      Dismiss(dispatcher_.clients(), *client);
    } else if (!former.contains(name) || former.at(name) != found->second) {
      // It may be subscribing at this moment, under its former rules.
      client->Send({.write = [this](Client& to, Reply&) {
        if (Restricts(to)) CloseIfItHearsTooMuch(to, UserOf(to));
      }});
    }
  }
}

Status Acl::Load(const Settings& settings) {
  TRY(Users loaded, ReadUsers(settings, dispatcher_.commands()));
  Replace(std::move(loaded), nullptr);
  return Ok();
}

}  // namespace holdfast
