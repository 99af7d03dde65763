#include <fmt/core.h>

#include "node/client/client.h"
#include "node/client/client_registry.h"
#include "node/clock.h"
#include "node/commands/call.h"
#include "node/introspection/info.h"
#include "node/introspection/monitors.h"
#include "node/introspection/slow_log.h"
#include "node/node.h"
#include "node/script/scripts.h"
#include "node/shard/shard.h"

namespace holdfast {
namespace {

// INFO [section ...]
Status Info(Call& call) {
  call.reply().Verbatim(InfoText(call.node(), call.ArgsFrom(1), call.client().is_sentinel));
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
  if (!call.CanWait()) return Error("ERR MONITOR isn't allowed for DENY BLOCKING client");
  call.node().monitors().Add(call.client());
  return call.ReplyOk();
}

// SLOWLOG GET [count]
Status SlowLogGet(Call& call) {
  if (call.ArgCount() > 3) return SubcommandSyntaxError(call.command().name, call.Arg(1));
  int64_t count = 10;
  if (call.ArgCount() == 3) {
    TRY(count, call.IntegerIn(2, -1, INT64_MAX, "ERR count should be greater than or equal to -1"));
  }
  const auto entries = call.node().slow_log().Entries(static_cast<size_t>(count));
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

Status SlowLogLength(Call& call) { return call.ReplyInteger(call.node().slow_log().size()); }

Status SlowLogReset(Call& call) {
  call.node().slow_log().Clear();
  return call.ReplyOk();
}

// LATENCY LATEST
Status LatencyLatest(Call& call) {
  const auto all = call.node().slow_log().AllSpikes();
  Reply& reply = call.reply();
  reply.Array(all.size());
  for (const auto& [event, spikes] : all) {
    reply.Array(4);
    reply.Bulk(event);
    reply.Integer(spikes.recent.back().unix_s);
    reply.Integer(spikes.recent.back().ms);
    reply.Integer(spikes.worst_ms);
  }
  return Ok();
}

// LATENCY HISTORY event
Status LatencyHistory(Call& call) {
  const SlowLog::Spikes spikes = call.node().slow_log().AllSpikes()[std::string(call.Arg(2))];
  call.reply().Array(spikes.recent.size());
  for (const SlowLog::Spike& spike : spikes.recent) {
    call.reply().Array(2);
    call.reply().Integer(spike.unix_s);
    call.reply().Integer(spike.ms);
  }
  return Ok();
}

// LATENCY RESET [event ...]
Status LatencyReset(Call& call) {
  SlowLog& log = call.node().slow_log();
  size_t cleared = 0;
  if (call.ArgCount() == 2) {
    for (const auto& [event, spikes] : log.AllSpikes()) cleared += log.ClearSpikes(event);
  }
  for (const std::string_view event : call.ArgsFrom(2))
    cleared += log.ClearSpikes(std::string(event));
  return call.ReplyInteger(cleared);
}

// LATENCY DOCTOR
Status LatencyDoctor(Call& call) {
  std::string text;
  for (const auto& [event, spikes] : call.node().slow_log().AllSpikes()) {
    text += fmt::format(
        "{}: spikes in {} recent seconds, the worst of {} ms. SLOWLOG GET names the commands.\n",
        event, spikes.recent.size(), spikes.worst_ms);
  }
  if (text.empty()) {
    text = call.settings().latency_monitor_threshold_ms == 0
               ? "Latency is not monitored. Set latency-monitor-threshold to a number of "
                 "milliseconds.\n"
               : "No command has passed latency-monitor-threshold.\n";
  }
  call.reply().Verbatim(text);
  return Ok();
}

// MEMORY USAGE key [SAMPLES count]
Status MemoryUsage(Call& call) {
  for (size_t at = 3; at < call.ArgCount(); at += 2) {
    if (!call.ArgIs(at, "samples") || at + 1 == call.ArgCount()) return SyntaxError();
    TRY(const int64_t samples, call.Integer(at + 1));
    if (samples < 0) return SyntaxError();
  }
  const Entry* entry = call.Peek(2);
  return entry == nullptr ? call.ReplyNull()
                          : call.ReplyInteger(entry->MemoryUsage() + sizeof(void*));
}

// MEMORY STATS
Status MemoryStats(Call& call) {
  Node& node = call.node();
  uint64_t keys = 0;
  for (const int shard : node.all_shards()) {
    for (const Census::Counts& counts : node.shard(shard).census().databases) keys += counts.keys;
  }
  const uint64_t used = node.memory().used();
  const std::pair<std::string_view, uint64_t> figures[] = {
      {"peak.allocated", std::max(used, node.memory().peak())},
      {"total.allocated", used},
      {"clients.normal", node.clients().memory()},
      {"aof.buffer", node.marks().uncommitted_bytes()},
      {"lua.caches", node.scripts().stats().cached_script_bytes},
      {"keys.count", keys},
      {"keys.bytes-per-key", keys == 0 ? 0 : used / keys},
      {"dataset.bytes", used},
      {"allocator.resident", ResidentBytes()},
  };
  call.reply().Map(std::size(figures));
  for (const auto& [name, value] : figures) {
    call.reply().Bulk(name);
    call.reply().Integer(static_cast<int64_t>(value));
  }
  return Ok();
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
    {.name = "latency|latest",
     .run = LatencyLatest,
     .arity = 2,
     .flags = kOperator | kNoScript,
     .summary = "Gives the last and the worst spike of each event.",
     .differs = "The events are `command` and `fast-command`."},
    {.name = "latency|history",
     .run = LatencyHistory,
     .arity = 3,
     .flags = kOperator | kNoScript,
     .syntax = "event",
     .summary = "Gives an event's recent spikes."},
    {.name = "latency|reset",
     .run = LatencyReset,
     .arity = -2,
     .flags = kOperator | kNoScript,
     .syntax = "[event ...]",
     .summary = "Forgets the spikes of some events, or of all."},
    {.name = "latency|doctor",
     .run = LatencyDoctor,
     .arity = 2,
     .flags = kOperator | kNoScript,
     .summary = "Sums up the spikes in words."},
    {.name = "memory|usage",
     .run = MemoryUsage,
     .arity = -3,
     .flags = kReadOnly,
     .keys = OneKey(2),
     .syntax = "key [SAMPLES count]",
     .summary = "Gives the bytes that a key takes.",
     .differs = "It counts every element, in constant time."},
    {.name = "memory|stats",
     .run = MemoryStats,
     .arity = 2,
     .summary = "Gives figures on the node's memory."},
};

}  // namespace

std::span<const Command> IntrospectionCommands() { return kCommands; }

}  // namespace holdfast
