// What the lists of keys have in common, as replies and as JSON. Any thread.
#pragma once

#include <boost/json/value.hpp>
#include <cstddef>
#include <string_view>

#include "base/result.h"

namespace holdfast {

class Call;
class CommandTable;
class Reply;
struct NamedKey;
struct User;

// The optional count after a subcommand, where -1 is all.
Result<size_t> CountArgument(const Call& call);
// Two fields of a map.
void AddKeyFields(Reply& reply, const NamedKey& key);

constexpr size_t kMaxKeyRows = 20;

// Whether the user may run the command that gives the same list, named as in its row.
bool MayList(const User& user, const CommandTable& commands, std::string_view name);
boost::json::object KeyRow(const NamedKey& key);

}  // namespace holdfast
