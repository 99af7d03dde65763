// Users as the settings and an ACL file describe them. Any thread.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace holdfast {

class CommandTable;
struct Settings;
struct User;

using Users = std::map<std::string, std::shared_ptr<const User>, std::less<>>;

// An error has no code.
Status CheckUserName(std::string_view name);

// From `aclfile` or the `user` lines. Unless they describe the default user, it may do everything,
// with `requirepass` as its password, or one of that hash. The error has a line for each fault,
// which names the file and line, but no password.
Result<Users> ReadUsers(const Settings& settings, const CommandTable& table,
                        const std::optional<std::string>& password_hash = {});

// The words after `user` of each line that ReadUsers needs to give these users back.
std::vector<std::vector<std::string>> UserLines(const Users& users, const Settings& settings,
                                                const CommandTable& table);

Status WriteUserFile(const Users& users, const Settings& settings);

}  // namespace holdfast
