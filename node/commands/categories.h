// What a command's row implies for ACLs and for COMMAND. Any thread.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "node/commands/command.h"

namespace holdfast {

// The names of the ACL categories, without their @, in Redis's order.
std::span<const std::string_view> CategoryNames();
std::vector<std::string_view> CategoriesOf(const Command& command);

// For the request's first key, or for one of the others. Never kByFlags.
KeyAccess AccessOf(const Command& command, bool first_key);

struct FamilyNames {
  std::string_view title;     // In the command reference.
  std::string_view group;     // In COMMAND DOCS.
  std::string_view category;  // Empty if it has none.
};
FamilyNames NamesOf(Family family);

}  // namespace holdfast
