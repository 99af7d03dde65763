// What a command's row implies for ACLs and for COMMAND. Any thread.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "node/command/command.h"

namespace holdfast {

// The names of the ACL categories, without their @, in Redis's order.
std::span<const std::string_view> CategoryNames();
std::vector<std::string_view> CategoriesOf(const Command& command);

// For the request's first key, or for one of the others. Never kByFlags.
KeyAccess AccessOf(const Command& command, bool first_key);
// The same for one request, whose options may narrow it.
KeyAccess AccessOf(const Command& command, Args args, bool first_key);

// Whether a name in lower case is that of a command of one of the modules that come with Redis 8.
bool IsModuleCommand(std::string_view name);

struct FamilyNames {
  std::string_view title;     // In the command reference.
  std::string_view group;     // In COMMAND DOCS.
  std::string_view category;  // Empty if it has none.
};
FamilyNames NamesOf(Family family);

}  // namespace holdfast
