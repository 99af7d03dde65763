// Commands over a whole database.

#include "base/text/glob.h"
#include "node/command/arguments/scan_options.h"
#include "node/command/call.h"
#include "node/config/settings.h"
#include "node/features/persistence/saver.h"

namespace holdfast {
namespace {

Status Keys(Call& call) {
  constexpr size_t kKeysPerStep = 4096;
  Reply& reply = call.reply();
  const Reply::Mark start = reply.mark();
  size_t count = 0;
  const auto add_if_matching = [&](const Entry& entry) {
    if (!GlobMatch(call.Arg(1), entry.key())) return;
    reply.Bulk(entry.key());
    ++count;
  };
  uint64_t cursor = 0;
  do {
    cursor = call.Scan(cursor, kKeysPerStep, add_if_matching);
  } while (cursor != 0 && !reply.overflowed());
  reply.ArrayAt(start, count);
  return Ok();
}

bool HasType(const Entry& entry, std::string_view name) {
  const std::string_view own = TypeName(entry.type());
  return std::equal(own.begin(), own.end(), name.begin(), name.end(),
                    [](char a, char b) { return ToLower(a) == ToLower(b); });
}

Status Scan(Call& call) {
  TRY(const uint64_t cursor, ParseScanCursor(call.Arg(1)));
  TRY(const ScanOptions options, ParseScanOptions(call, ScanOf::kKeys));
  ScanReply reply(call);
  const auto add = [&](const Entry& entry) {
    if (options.type && !HasType(entry, *options.type)) return;
    if (options.Matches(entry.key())) reply.Add(entry.key());
  };
  return reply.Page(ScanOf::kKeys, cursor, options.count,
                    [&](uint64_t from, size_t count) { return call.Scan(from, count, add); });
}

Status RandomKey(Call& call) {
  const Entry* entry = call.RandomEntry();
  return entry == nullptr ? call.ReplyNull() : call.ReplyBulk(entry->key());
}

Status DbSize(Call& call) { return call.ReplyInteger(call.DatabaseSize(call.db())); }

Status CheckFlushMode(const Call& call) {
  if (call.ArgCount() == 1) return Ok();
  if (call.ArgCount() == 2 && (call.ArgIs(1, "sync") || call.ArgIs(1, "async"))) return Ok();
  return SyntaxError();
}

Status FlushDb(Call& call) {
  TRY(CheckFlushMode(call));
  call.Flush(call.db());
  return call.ReplyOk();
}

Status FlushAll(Call& call) {
  TRY(CheckFlushMode(call));
  call.FlushAll();
  if (call.settings().save.empty()) return call.ReplyOk();
  // As in Redis, `save` rules mean a snapshot now, or a crash would bring the keys back. An earlier
  // one of all the data could keep the client waiting for minutes.
  Saver& saver = call.state<Saver>();
  if (!call.CanWait() || saver.snapshot_running()) {
    saver.Save(nullptr);
    return call.ReplyOk();
  }
  // The flush stands even if the snapshot fails, which the log and INFO report.
  saver.Save([resume = call.Suspend()](const Status& /*saved*/) {
    resume([](Reply& reply) {
      reply.Simple("OK");
      return Ok();
    });
  });
  return Ok();
}

Status SwapDb(Call& call) {
  TRY(call.IntegerIn(1, INT32_MIN, INT32_MAX, "ERR invalid first DB index"));
  TRY(call.IntegerIn(2, INT32_MIN, INT32_MAX, "ERR invalid second DB index"));
  if (call.settings().cluster_enabled) return Error("ERR SWAPDB is not allowed in cluster mode");
  TRY(const int a, call.Database(1));
  TRY(const int b, call.Database(2));
  if (a != b) call.SwapDatabases(a, b);
  return call.ReplyOk();
}

constexpr Command kCommands[] = {
    {.name = "keys",
     .run = Keys,
     .arity = 2,
     .flags = kReadOnly | kDangerous | kAllShards,
     .family = Family::kKeyspace,
     .syntax = "pattern",
     .summary = "Lists every key that matches a pattern, while all other commands wait."},
    {.name = "scan",
     .run = Scan,
     .arity = -2,
     .flags = kReadOnly | kAllShards,
     .family = Family::kKeyspace,
     .syntax = "cursor [MATCH pattern] [COUNT count] [TYPE type]",
     .summary = "Lists some keys, and gives a cursor for the next ones."},
    {.name = "randomkey",
     .run = RandomKey,
     .arity = 1,
     .flags = kReadOnly | kAllShards,
     .family = Family::kKeyspace,
     .summary = "Picks a key at random."},
    {.name = "dbsize",
     .run = DbSize,
     .arity = 1,
     .flags = kReadOnly | kFast | kAllShards,
     .family = Family::kKeyspace,
     .summary = "Counts the keys of the selected database."},
    {.name = "flushdb",
     .run = FlushDb,
     .arity = -1,
     .flags = kWrite | kDangerous | kAllShards | kFlushes,
     .family = Family::kKeyspace,
     .syntax = "[ASYNC | SYNC]",
     .summary = "Deletes every key of the selected database.",
     .differs = "Memory is freed in the background, even with SYNC."},
    {.name = "flushall",
     .run = FlushAll,
     .arity = -1,
     .flags = kWrite | kDangerous | kAllShards | kFlushes,
     .family = Family::kKeyspace,
     .syntax = "[ASYNC | SYNC]",
     .summary = "Deletes every key of every database.",
     .differs = "Memory is freed in the background, even with SYNC."},
    {.name = "swapdb",
     .run = SwapDb,
     .arity = 3,
     .flags = kWrite | kFast | kDangerous | kAllShards,
     .family = Family::kKeyspace,
     .syntax = "db1 db2",
     .summary = "Exchanges the keys of two databases."},
};

}  // namespace

std::span<const Command> DatabaseCommands() { return kCommands; }

}  // namespace holdfast
