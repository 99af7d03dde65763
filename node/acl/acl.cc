#include "node/acl/acl.h"

#include <fmt/core.h>

#include "node/acl/user.h"
#include "node/client/client.h"
#include "node/client/client_registry.h"
#include "node/commands/connection/client_list.h"
#include "node/config/settings.h"
#include "node/node.h"

namespace holdfast {
namespace {

std::string_view NameOf(Denial::Kind kind) {
  return kind == Denial::Kind::kCommand ? "command"
         : kind == Denial::Kind::kKey   ? "key"
                                        : "channel";
}

// On the client's thread.
void CloseIfItHearsTooMuch(Client& client, const User& user) {
  for (const Space space : kSpaces) {
    for (const std::string& name : client.subscriptions.names(space)) {
      if (user.AllowsChannel(name, space == Space::kPatterns)) continue;
      client.EndEverything();
      client.Kill();
      return;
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

bool Acl::OpenToAll() const {
  const std::lock_guard lock(mutex_);
  const User& user = *users_.at("default");
  return user.no_password && user.enabled;
}

void Acl::LogIn(Client& client, std::shared_ptr<const User> user) const {
  client.ChangeLabels([&](ClientLabels& labels) { labels.user = user->name; });
  client.login.user = std::move(user);
  client.login.version = version_;
}

void Acl::Welcome(Client& client) const {
  const std::lock_guard lock(mutex_);
  LogIn(client, users_.at("default"));
  client.login.authenticated = client.login.user->no_password && client.login.user->enabled;
}

Status Acl::Authenticate(Client& client, std::string_view user, std::string_view password) {
  {
    const std::lock_guard lock(mutex_);
    if (const auto found = users_.find(user);
        found != users_.end() && found->second->Accepts(password)) {
      LogIn(client, found->second);
      client.login.authenticated = true;
      return Ok();
    }
  }
  Log(client, "auth", AclContext::kTopLevel, "AUTH", user);
  return Error("WRONGPASS invalid username-password pair or user is disabled.");
}

bool Acl::Restricts(Client& client) const {
  Login& login = client.login;
  if (login.version != version_.load(std::memory_order_acquire)) {
    const std::lock_guard lock(mutex_);
    const auto found = users_.find(login.user->name);
    login.user = found != users_.end()
                     ? found->second
                     : std::make_shared<User>(login.user->name, node_.commands(), false);
    login.version = version_;
  }
  return !login.user->unrestricted;
}

Status Acl::Check(Client& client, const Command& command, Args args, AclContext context) {
  if (!Restricts(client)) return Ok();
  const User& user = *client.login.user;
  const std::optional<Denial> denial = user.Check(command, args);
  if (!denial) return Ok();
  if (context != AclContext::kDryRun) {
    Log(client, NameOf(denial->kind), context, denial->at == 0 ? command.name : args[denial->at],
        user.name);
  }
  const bool in_script = context == AclContext::kScript;
  return Error((in_script ? "ERR ACL failure in script: " : "NOPERM ") +
               DescribeDenial(*denial, user, command, args, false));
}

void Acl::Log(const Client& client, std::string_view reason, AclContext context,
              std::string_view object, std::string_view user) {
  std::string described = DescribeClient(client);
  described.pop_back();
  log_.Add({.reason = reason,
            .context = context == AclContext::kScript  ? "lua"
                       : context == AclContext::kMulti ? "multi"
                                                       : "toplevel",
            .object = std::string(object),
            .user = std::string(user),
            .client = std::move(described)},
           node_.settings()->acllog_max_len);
}

Users Acl::users() const {
  const std::lock_guard lock(mutex_);
  return users_;
}

Status Acl::Change(Client* asker, const std::function<Status(Users&)>& change) {
  const std::lock_guard lock(mutex_);
  Users changed = users_;
  TRY(change(changed));
  const Users former = std::exchange(users_, std::move(changed));
  ++version_;
  for (const std::shared_ptr<Client>& client : node_.clients().All()) {
    const std::string name = client->labels().user;
    const auto found = users_.find(name);
    if (found == users_.end() && client.get() == asker) {
      client->close_after_reply = true;
    } else if (found == users_.end()) {
      client->Kill();
    } else if (!former.contains(name) || former.at(name) != found->second) {
      client->Send({.write = [user = found->second](Client& to, Reply&) {
        CloseIfItHearsTooMuch(to, *user);
      }});
    }
  }
  return Ok();
}

Status Acl::Load(const Settings& settings, Client* asker) {
  TRY(Users loaded, ReadUsers(settings, node_.commands()));
  return Change(asker, [&](Users& users) {
    users = std::move(loaded);
    return Ok();
  });
}

void Acl::SetDefaultPassword(std::string_view password) {
  (void)Change(nullptr, [&](Users& users) {
    auto user = std::make_shared<User>(*users.at("default"));
    user->SetOnlyPassword(password);
    users.at("default") = std::move(user);
    return Ok();
  });
}

}  // namespace holdfast
