#include "node/features/diagnostics/reports/key_rows.h"

#include "node/command/arguments/fields.h"
#include "node/command/call.h"
#include "node/command/command_table.h"
#include "node/features/acl/user.h"
#include "node/features/diagnostics/keys/named_key.h"
#include "node/logging/log.h"

namespace holdfast {

Result<size_t> CountArgument(const Call& call) {
  constexpr size_t kDefaultCount = 10;
  if (call.ArgCount() == 2) return kDefaultCount;
  if (call.ArgCount() > 3) return SyntaxError();
  TRY(const int64_t count,
      call.IntegerIn(2, -1, INT64_MAX, "ERR count should be greater than or equal to -1"));
  return static_cast<size_t>(count);
}

void AddKeyFields(Reply& reply, const NamedKey& key) {
  AddField(reply, "key", key.Shown());
  AddField(reply, "db", key.db);
}

bool MayList(const User& user, const CommandTable& commands, std::string_view name) {
  return !user.Check(*commands.FindByName(name), {&name, 1});
}

boost::json::object KeyRow(const NamedKey& key) {
  return {{"key", Escaped(key.Shown())}, {"db", key.db}};
}

}  // namespace holdfast
