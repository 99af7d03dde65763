// Users and settings as the values of shared items, and back. Any thread.
#pragma once

#include <string>
#include <vector>

#include "node/command/command.h"
#include "node/features/acl/user_file.h"
#include "node/features/sharing/record.h"

namespace holdfast {

std::string UserItem(std::string_view name);
std::string SettingItem(std::string_view name);
SharedValues ValuesOf(const Users& users);
// Every shared setting.
SharedValues ValuesOf(const Settings& settings);
// Rules that this node cannot read give a user who may do nothing.
std::shared_ptr<const User> UserFrom(std::string_view name, std::string_view rules,
                                     const CommandTable& table);

// The secrets that open the peer port of a node that has no peer secret. Members know the group's
// key. A node that is new or wiped does not, and shows the password of a user who could give itself
// any right. `requirepass` also serves, as long as `trust_requirepass`.
std::vector<std::string> PeerPasswords(const Users& users, const std::string& requirepass,
                                       bool trust_requirepass, const SharedValue& key,
                                       const CommandTable& table);

}  // namespace holdfast
