#include "base/clock.h"
#include "node/command/call.h"
#include "node/command/client.h"
#include "node/features/diagnostics/diagnostics.h"
#include "node/features/diagnostics/info.h"

namespace holdfast {
namespace {

// INFO [section ...]
Status Info(Call& call) {
  call.reply().Verbatim(
      InfoText(call.state<Diagnostics>(), call.ArgsFrom(1), call.client().is_sentinel));
  return Ok();
}

// TIME
Status Time(Call& call) {
  const int64_t us = UnixUs();
  call.reply().Array(2);
  call.reply().Bulk(std::to_string(us / 1'000'000));
  return call.ReplyBulk(std::to_string(us % 1'000'000));
}

// MONITOR
Status Monitor(Call& call) {
  TRY(call.CheckLoginIsCurrent());
  if (!call.CanWait()) return Error("ERR MONITOR isn't allowed for DENY BLOCKING client");
  call.state<Diagnostics>().monitors().Add(call.client());
  return call.ReplyOk();
}

// SLOWLOG GET [count]
Status SlowLogGet(Call& call) {
  TRY(call.CheckLoginIsCurrent());
  if (call.ArgCount() > 3) return SubcommandSyntaxError(call.command().name, call.Arg(1));
  int64_t count = 10;
  if (call.ArgCount() == 3) {
    TRY(count, call.IntegerIn(2, -1, INT64_MAX, "ERR count should be greater than or equal to -1"));
  }
  const auto entries = call.state<Diagnostics>().slow_log().Entries(static_cast<size_t>(count));
  Reply& reply = call.reply();
  reply.Array(entries.size());
  for (const SlowLog::Entry& entry : entries) {
    reply.Array(6);
    reply.Integer(static_cast<int64_t>(entry.id));
    reply.Integer(entry.unix_s);
    reply.Integer(entry.us);
    reply.Array(entry.words.size());
    for (const std::string& word : entry.words) reply.Bulk(word);
    reply.Bulk(entry.address);
    reply.Bulk(entry.client_name);
  }
  return Ok();
}

Status SlowLogLength(Call& call) {
  return call.ReplyInteger(call.state<Diagnostics>().slow_log().size());
}

Status SlowLogReset(Call& call) {
  call.state<Diagnostics>().slow_log().Clear();
  return call.ReplyOk();
}

// CONFIG RESETSTAT
Status ResetCounters(Call& call) {
  call.state<Diagnostics>().ResetCounters();
  return call.ReplyOk();
}

constexpr uint32_t kAlways = kWhileLoading | kWhileStale;
constexpr uint32_t kOperator = kAlways | kAdmin | kDangerous;

constexpr Command kCommands[] = {
    {.name = "info",
     .run = Info,
     .arity = -1,
     .flags = kAlways | kDangerous | kSentinel,
     .syntax = "[section ...]",
     .summary = "Describes the server, in sections.",
     .differs = "Fields that mean nothing here are left out. `used_memory` counts the data alone. "
                "The time of "
                "quick commands is estimated from one call in 64."},
    {.name = "time",
     .run = Time,
     .arity = 1,
     .flags = kAlways | kFast,
     .independent = true,
     .summary = "Gives the Unix time in seconds and microseconds."},
    {.name = "monitor",
     .run = Monitor,
     .arity = 1,
     .flags = kOperator | kNoScript,
     .summary = "Shows every command as it runs.",
     .differs = "EXEC comes before the commands that it runs."},
    {.name = "slowlog|get",
     .run = SlowLogGet,
     .arity = -2,
     .flags = kOperator,
     .syntax = "[count]",
     .summary = "Gives the latest slow commands.",
     .differs =
         "Quick commands of few arguments are timed only while the threshold is under 1 ms."},
    {.name = "slowlog|len",
     .run = SlowLogLength,
     .arity = 2,
     .flags = kOperator,
     .summary = "Counts the slow log's entries."},
    {.name = "slowlog|reset",
     .run = SlowLogReset,
     .arity = 2,
     .flags = kOperator,
     .summary = "Empties the slow log."},
    {.name = "config|resetstat",
     .run = ResetCounters,
     .arity = 2,
     .flags = kOperator | kNoScript,
     .summary = "Zeroes the counters that INFO shows."},
};

}  // namespace

std::span<const Command> IntrospectionCommands() { return kCommands; }

}  // namespace holdfast
