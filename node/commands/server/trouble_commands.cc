// The reports that are kept all the time: hot and big keys, coming expiries, slow and oversized
// requests.
#include <algorithm>
#include <cmath>
#include <concepts>

#include "node/client/client.h"
#include "node/commands/call.h"
#include "node/commands/fields.h"
#include "node/config/settings.h"
#include "node/introspection/slow_log.h"
#include "node/node.h"
#include "node/shard/shard.h"
#include "node/shared/sharing.h"
#include "node/trouble/trouble.h"

namespace holdfast {
namespace {

void AddKey(Reply& reply, const NamedKey& key) {
  AddField(reply, "key", key.Shown());
  AddField(reply, "db", key.db);
}

void AddSize(Reply& reply, const KeySize& size) {
  AddField(reply, "type", TypeName(size.type));
  AddField(reply, "length", size.length);
  AddField(reply, "memory", size.memory);
}

Result<size_t> Count(const Call& call) {
  constexpr size_t kDefaultCount = 10;
  if (call.ArgCount() == 2) return kDefaultCount;
  if (call.ArgCount() > 3) return SyntaxError();
  TRY(const int64_t count,
      call.IntegerIn(2, -1, INT64_MAX, "ERR count should be greater than or equal to -1"));
  return static_cast<size_t>(count);
}

// HOLDFAST HOTKEYS [count]
Status ListHotKeys(Call& call) {
  TRY(CheckLoginIsCurrent(call));
  TRY(const size_t count, Count(call));
  std::vector<HotKey> keys = call.node().trouble().Hottest(call.client().login.user.get());
  keys.resize(std::min(count, keys.size()));
  Reply& reply = call.reply();
  reply.Map(3);
  AddField(reply, "sample-ratio", call.settings().hotkeys_sample_ratio);
  AddField(reply, "threshold", call.settings().hotkeys_requests_per_second);
  reply.Bulk("keys");
  reply.Array(keys.size());
  for (const HotKey& hot : keys) {
    reply.Map(5);
    AddKey(reply, hot.key);
    AddField(reply, "requests-per-second", std::llround(hot.per_second));
    AddField(reply, "write-percent", std::llround(100 * hot.write_share));
    AddField(reply, "hot", hot.IsHot(call.settings()));
  }
  return Ok();
}

// HOLDFAST BIGKEYS [count]
Status ListBigKeys(Call& call) {
  TRY(CheckLoginIsCurrent(call));
  TRY(const size_t count, Count(call));
  Node& node = call.node();
  for (const int shard : node.all_shards()) {
    node.trouble().big_keys(shard).Refresh(node.shard(shard).keyspace(), call.settings());
  }
  const BigKeys::Report report = node.trouble().Biggest(call.client().login.user.get());
  const std::span shown = std::span(report.keys).first(std::min(count, report.keys.size()));
  Reply& reply = call.reply();
  reply.Map(3);
  AddField(reply, "known", report.keys.size());
  AddField(reply, "complete", report.complete);
  reply.Bulk("keys");
  reply.Array(shown.size());
  for (const BigKey& big : shown) {
    reply.Map(5);
    AddKey(reply, big.key);
    AddSize(reply, big.size);
  }
  return Ok();
}

// HOLDFAST EXPIRIES [seconds [count]]
Status ForecastExpiries(Call& call) {
  TRY(CheckLoginIsCurrent(call));
  if (call.ArgCount() > 4) return SyntaxError();
  int64_t seconds = 60;
  int64_t count = 60;
  if (call.ArgCount() > 2) {
    TRY(seconds, call.IntegerIn(2, 1, 31'536'000, "ERR seconds must be between 1 and 31536000"));
  }
  if (call.ArgCount() > 3) {
    TRY(count, call.IntegerIn(3, 1, 10'000, "ERR count must be between 1 and 10000"));
  }
  call.reply().Array(count);
  for (const int64_t keys : call.node().trouble().Forecast(seconds * 1000, count)) {
    call.reply().Integer(keys);
  }
  return Ok();
}

// HOLDFAST SLOWLOG [count]
Status ListSlowCommands(Call& call) {
  TRY(CheckLoginIsCurrent(call));
  TRY(const size_t count, Count(call));
  const std::vector<SlowLog::Entry> entries = call.node().slow_log().Entries(count);
  Reply& reply = call.reply();
  reply.Array(entries.size());
  for (const SlowLog::Entry& entry : entries) {
    const bool named = entry.key && entry.key->VisibleTo(*call.client().login.user);
    reply.Map(5 + (named ? 2 : 0) + (named && entry.key_size ? 3 : 0));
    AddField(reply, "id", entry.id);
    AddField(reply, "time", entry.unix_s);
    AddField(reply, "microseconds", entry.us);
    AddField(reply, "command", entry.command);
    AddField(reply, "client", entry.address);
    if (named) AddKey(reply, *entry.key);
    if (named && entry.key_size) AddSize(reply, *entry.key_size);
  }
  return Ok();
}

// HOLDFAST BATCHES
Status ListBigBatches(Call& call) {
  TRY(CheckLoginIsCurrent(call));
  const std::vector<BigBatch> batches = call.node().trouble().BigBatches();
  Reply& reply = call.reply();
  reply.Array(batches.size());
  for (const BigBatch& batch : batches) {
    reply.Map(5);
    AddField(reply, "command", batch.command);
    AddField(reply, "count", batch.count);
    AddField(reply, "time", batch.unix_s);
    AddField(reply, "size", batch.size);
    AddField(reply, "client", batch.address);
  }
  return Ok();
}

constexpr uint32_t kOperator = kAdmin | kDangerous | kNoScript | kWhileStale;

constexpr Command kCommands[] = {
    {.name = "holdfast|hotkeys",
     .run = ListHotKeys,
     .arity = -2,
     .flags = kOperator | kWhileLoading | kWhileBusy,
     .syntax = "[count]",
     .summary = "Gives the most requested keys of the last seconds."},
    {.name = "holdfast|bigkeys",
     .run = ListBigKeys,
     .arity = -2,
     .flags = kOperator | kAllShards,
     .syntax = "[count]",
     .summary = "Gives the biggest of the keys that are over a threshold, without a scan."},
    {.name = "holdfast|expiries",
     .run = ForecastExpiries,
     .arity = -2,
     .flags = kOperator | kWhileBusy,
     .syntax = "[seconds [count]]",
     .summary = "Estimates how many keys expire in each coming interval."},
    {.name = "holdfast|slowlog",
     .run = ListSlowCommands,
     .arity = -2,
     .flags = kOperator | kWhileLoading | kWhileBusy,
     .syntax = "[count]",
     .summary = "Gives the latest slow commands, each with its biggest key and that key's size."},
    {.name = "holdfast|batches",
     .run = ListBigBatches,
     .arity = 2,
     .flags = kOperator | kWhileLoading | kWhileBusy,
     .summary = "Gives the commands that were sent with too many arguments."},
};

}  // namespace

std::span<const Command> TroubleCommands() { return kCommands; }

}  // namespace holdfast
