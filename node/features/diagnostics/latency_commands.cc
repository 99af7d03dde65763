#include <fmt/core.h>

#include "node/command/call.h"
#include "node/command/command_table.h"
#include "node/features/diagnostics/diagnostics.h"

namespace holdfast {
namespace {

// LATENCY LATEST
Status LatencyLatest(Call& call) {
  const auto all = call.state<Diagnostics>().slow_log().AllSpikes();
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
  const SlowLog::Spikes spikes =
      call.state<Diagnostics>().slow_log().AllSpikes()[std::string(call.Arg(2))];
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
  SlowLog& log = call.state<Diagnostics>().slow_log();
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
  for (const auto& [event, spikes] : call.state<Diagnostics>().slow_log().AllSpikes()) {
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

// LATENCY GRAPH event
Status LatencyGraph(Call& call) {
  constexpr int64_t kWidth = 60;
  const SlowLog::Spikes spikes =
      call.state<Diagnostics>().slow_log().AllSpikes()[std::string(call.Arg(2))];
  if (spikes.recent.empty())
    return Error(fmt::format("ERR No samples available for event '{}'", call.Arg(2)));
  std::string text = fmt::format("{}: the worst was {} ms\n", call.Arg(2), spikes.worst_ms);
  for (const SlowLog::Spike& spike : spikes.recent) {
    text += fmt::format("{:>6} s ago {:>6} ms {}\n", call.now_ms() / 1000 - spike.unix_s, spike.ms,
                        std::string(1 + spike.ms * (kWidth - 1) / spikes.worst_ms, '#'));
  }
  call.reply().Verbatim(text);
  return Ok();
}

// Returns whether the command has been timed, and so has a histogram.
bool AddHistogram(Call& call, const Command& command) {
  LatencyHistogram latencies;
  call.state<Diagnostics>().traffic().AddLatenciesTo(latencies, command);
  const uint64_t calls = latencies.Calls();
  if (calls == 0) return false;
  const LatencyHistogram::PowersOfTwo buckets = latencies.InPowersOfTwo();
  Reply& reply = call.reply();
  reply.Bulk(command.name);
  reply.Map(2);
  reply.Bulk("calls");
  reply.Integer(static_cast<int64_t>(calls));
  reply.Bulk("histogram_usec");
  reply.Map(buckets.size() - std::count(buckets.begin(), buckets.end(), 0));
  uint64_t so_far = 0;
  for (size_t i = 0; i < buckets.size(); ++i) {
    if (buckets[i] == 0) continue;
    reply.Integer(int64_t{1} << i);
    reply.Integer(static_cast<int64_t>(so_far += buckets[i]));
  }
  return true;
}

// LATENCY HISTOGRAM [command ...]
Status LatencyHistograms(Call& call) {
  const CommandTable& table = call.commands();
  std::vector<bool> wanted(table.size(), call.ArgCount() == 2);
  for (const std::string_view name : call.ArgsFrom(2)) {
    if (const Command* command = table.FindByName(name)) {
      std::fill_n(wanted.begin() + command->id, 1 + table.SubcommandsOf(*command).size(), true);
    }
  }
  const Reply::Mark start = call.reply().mark();
  size_t count = 0;
  for (const Command& command : table.all())
    count += wanted[command.id] && AddHistogram(call, command);
  call.reply().MapAt(start, count);
  return Ok();
}

constexpr uint32_t kOperator = kAdmin | kDangerous | kNoScript | kWhileLoading | kWhileStale;

constexpr Command kCommands[] = {
    {.name = "latency|latest",
     .run = LatencyLatest,
     .arity = 2,
     .flags = kOperator,
     .summary = "Gives the last and the worst spike of each event.",
     .differs = "The events are `command` and `fast-command`."},
    {.name = "latency|history",
     .run = LatencyHistory,
     .arity = 3,
     .flags = kOperator,
     .syntax = "event",
     .summary = "Gives an event's recent spikes."},
    {.name = "latency|reset",
     .run = LatencyReset,
     .arity = -2,
     .flags = kOperator,
     .syntax = "[event ...]",
     .summary = "Forgets the spikes of some events, or of all."},
    {.name = "latency|doctor",
     .run = LatencyDoctor,
     .arity = 2,
     .flags = kOperator,
     .summary = "Sums up the spikes in words."},
    {.name = "latency|graph",
     .run = LatencyGraph,
     .arity = 3,
     .flags = kOperator,
     .syntax = "event",
     .summary = "Draws an event's recent spikes."},
    {.name = "latency|histogram",
     .run = LatencyHistograms,
     .arity = -2,
     .flags = kOperator,
     .syntax = "[command ...]",
     .summary = "Gives how long commands have taken.",
     .differs =
         "After its first calls, a quick command is timed once in 64, and counted in steps of 64."},
};

}  // namespace

std::span<const Command> LatencyCommands() { return kCommands; }

}  // namespace holdfast
