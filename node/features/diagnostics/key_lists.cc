#include "node/features/diagnostics/key_lists.h"

#include <boost/json/serialize.hpp>

#include "node/command/dispatcher.h"
#include "node/features/acl/user.h"
#include "node/features/diagnostics/diagnostics.h"
#include "node/features/diagnostics/reports/json_rows.h"
#include "node/features/diagnostics/reports/key_rows.h"
#include "node/logging/log.h"

namespace holdfast {
namespace {

using boost::json::object;

object Describe(const NamedKey& key, const std::optional<KeySize>& size) {
  object row = KeyRow(key);
  if (size) {
    row.insert(
        {{"type", TypeName(size->type)}, {"length", size->length}, {"memory", size->memory}});
  }
  return row;
}

object Describe(const SlowLog::Entry& entry, const User& user) {
  object row =
      entry.key && entry.key->VisibleTo(user) ? Describe(*entry.key, entry.key_size) : object();
  row.insert({{"time", entry.unix_s}, {"microseconds", entry.us}, {"command", entry.command}});
  return row;
}

}  // namespace

std::string KeyListsJson(Diagnostics& diagnostics, const std::shared_ptr<const User>& user) {
  const CommandTable& commands = diagnostics.dispatcher().commands();
  object lists{{"user", Escaped(user->name)}};
  for (FeatureReport* report : diagnostics.untitled_reports()) report->AddKeyLists(user, lists);
  if (MayList(*user, commands, "holdfast|bigkeys")) {
    lists["big"] = JsonRows(
        BiggestKeys(diagnostics.big_keys(), user.get()).keys,
        [](const BigKey& big) { return Describe(big.key, big.size); }, kMaxKeyRows);
  }
  if (MayList(*user, commands, "holdfast|slowlog")) {
    lists["slow"] = JsonRows(diagnostics.slow_log().Entries(kMaxKeyRows),
                             [&](const SlowLog::Entry& entry) { return Describe(entry, *user); });
  }
  for (FeatureReport* report : diagnostics.titled_reports()) report->AddKeyLists(user, lists);
  return boost::json::serialize(lists);
}

}  // namespace holdfast
