#include "node/features/sharing/values.h"

#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include <algorithm>

#include "node/command/command_table.h"
#include "node/config/setting_table.h"
#include "node/features/acl/user.h"
#include "node/logging/log.h"
#include "replication/group.h"

namespace holdfast {

std::string UserItem(std::string_view name) { return std::string(kUserPrefix).append(name); }

std::string SettingItem(std::string_view name) { return std::string(kSettingPrefix).append(name); }

SharedValues ValuesOf(const Users& users) {
  SharedValues values;
  for (const auto& [name, user] : users) values.emplace(UserItem(name), user->Describe());
  return values;
}

SharedValues ValuesOf(const Settings& settings) {
  SharedValues values;
  for (const Setting* setting : AllSettings()) {
    if (setting->use != SettingUse::kShared) continue;
    values.emplace(SettingItem(setting->name), setting->codec.format(settings));
  }
  values[std::string(kPasswordItem)] = RequirePassHash(settings.requirepass);
  return values;
}

std::shared_ptr<const User> UserFrom(std::string_view name, std::string_view rules,
                                     const CommandTable& table) {
  const std::vector<std::string> words = absl::StrSplit(std::string(rules), ' ', absl::SkipEmpty());
  auto user = std::make_shared<User>(std::string(name), table, false);
  const auto bad =
      user->Apply(std::vector<std::string_view>(words.begin(), words.end()), table, false);
  if (!bad) return user;
  LogWarning(fmt::format("The user {} is off on this node, which cannot read the rule {}: {}",
                         Quoted(name), Quoted(bad->rule), bad->why));
  return std::make_shared<User>(std::string(name), table, false);
}

std::vector<std::string> PeerPasswords(const Users& users, const std::string& requirepass,
                                       bool trust_requirepass, const SharedValue& key,
                                       const CommandTable& table) {
  constexpr std::string_view kAnyRight[] = {"acl", "setuser", "default"};
  const Command* grant = table.FindByName("acl|setuser");
  const auto is_operator = [&](const User& user) {
    return user.enabled && (grant == nullptr ? user.unrestricted : !user.Check(*grant, kAnyRight));
  };
  const User& fallback = *users.at("default");
  std::vector<std::string> secrets;
  const auto add = [&](const std::string& secret) {
    if (secrets.size() < kMaxPeerPasswords && std::ranges::count(secrets, secret) == 0) {
      secrets.push_back(secret);
    }
  };
  const auto add_passwords_of = [&](const User& user) {
    if (!is_operator(user)) return;
    for (const std::string& hash : user.password_hashes) add("password hash " + hash);
  };
  if (trust_requirepass || (is_operator(fallback) && fallback.Accepts(requirepass))) {
    add(requirepass);
  }
  if (key) add(*key);
  if (is_operator(fallback) && fallback.no_password) add("");
  add_passwords_of(fallback);
  for (const auto& [name, user] : users) add_passwords_of(*user);
  return secrets;
}

}  // namespace holdfast
