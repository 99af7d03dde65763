// What the settings mean for the replica group. Any thread.
#pragma once

#include "node/config/settings.h"
#include "replication/group.h"

namespace holdfast {

// The one that the node has as a member of a group, or 0.
Result<uint16_t> SentinelPort(const Settings& settings);

// An entry of `bind` as an IP address, without the mark that makes it optional.
std::string BindAddress(std::string_view entry);

GroupPasswords PasswordsIn(const Settings& settings);
Result<GroupOptions> GroupOptionsFor(const Settings& settings);

// Passes on what CONFIG SET has changed.
void UpdateGroup(Group& group, const Settings& former, const Settings& changed);

}  // namespace holdfast
