// The reports that are kept all the time: big keys, coming expiries, slow and oversized requests.
#include <algorithm>

#include "node/command/arguments/fields.h"
#include "node/command/call.h"
#include "node/features/acl/login.h"
#include "node/features/diagnostics/diagnostics.h"
#include "node/features/diagnostics/reports/key_rows.h"

namespace holdfast {
namespace {

void AddSize(Reply& reply, const KeySize& size) {
  AddField(reply, "type", TypeName(size.type));
  AddField(reply, "length", size.length);
  AddField(reply, "memory", size.memory);
}

// HOLDFAST BIGKEYS [count]
Status ListBigKeys(Call& call) {
  TRY(call.CheckLoginIsCurrent());
  TRY(const size_t count, CountArgument(call));
  PerShard<BigKeys>& shards = call.state<Diagnostics>().big_keys();
  for (BigKeys& shard : shards) shard.Refresh(call.settings());
  const BigKeys::Report report = BiggestKeys(shards, &UserOf(call.client()));
  const std::span shown = std::span(report.keys).first(std::min(count, report.keys.size()));
  Reply& reply = call.reply();
  reply.Map(3);
  AddField(reply, "known", report.keys.size());
  AddField(reply, "complete", report.complete);
  reply.Bulk("keys");
  reply.Array(shown.size());
  for (const BigKey& big : shown) {
    reply.Map(5);
    AddKeyFields(reply, big.key);
    AddSize(reply, big.size);
  }
  return Ok();
}

// HOLDFAST EXPIRIES [seconds [count]]
Status ForecastExpiries(Call& call) {
  TRY(call.CheckLoginIsCurrent());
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
  for (const int64_t keys :
       ExpiryForecast(call.state<Diagnostics>().expiries(), seconds * 1000, count)) {
    call.reply().Integer(keys);
  }
  return Ok();
}

// HOLDFAST SLOWLOG [count]
Status ListSlowCommands(Call& call) {
  TRY(call.CheckLoginIsCurrent());
  TRY(const size_t count, CountArgument(call));
  const std::vector<SlowLog::Entry> entries = call.state<Diagnostics>().slow_log().Entries(count);
  Reply& reply = call.reply();
  reply.Array(entries.size());
  for (const SlowLog::Entry& entry : entries) {
    const bool named = entry.key && entry.key->VisibleTo(UserOf(call.client()));
    reply.Map(5 + (named ? 2 : 0) + (named && entry.key_size ? 3 : 0));
    AddField(reply, "id", entry.id);
    AddField(reply, "time", entry.unix_s);
    AddField(reply, "microseconds", entry.us);
    AddField(reply, "command", entry.command);
    AddField(reply, "client", entry.address);
    if (named) AddKeyFields(reply, *entry.key);
    if (named && entry.key_size) AddSize(reply, *entry.key_size);
  }
  return Ok();
}

// HOLDFAST BATCHES
Status ListBigBatches(Call& call) {
  TRY(call.CheckLoginIsCurrent());
  const std::vector<BigBatch> batches = call.state<Diagnostics>().big_batches().All();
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

std::span<const Command> ReportCommands() { return kCommands; }

}  // namespace holdfast
