// The sampled hot keys; and HOTKEYS, a session that charges time and bytes to keys, as in Redis.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "node/command/arguments/fields.h"
#include "node/command/call.h"
#include "node/config/settings.h"
#include "node/features/acl/login.h"
#include "node/features/diagnostics/reports/key_rows.h"
#include "node/features/hot_keys/hot_keys.h"

namespace holdfast {
namespace {

// HOLDFAST HOTKEYS [count]
Status ListHotKeys(Call& call) {
  TRY(call.CheckLoginIsCurrent());
  TRY(const size_t count, CountArgument(call));
  std::vector<HotKey> keys = call.state<HotKeys>().sampler().Hottest(&UserOf(call.client()));
  keys.resize(std::min(count, keys.size()));
  Reply& reply = call.reply();
  reply.Map(3);
  AddField(reply, "sample-ratio", call.settings().hotkeys_sample_ratio);
  AddField(reply, "threshold", call.settings().hotkeys_requests_per_second);
  reply.Bulk("keys");
  reply.Array(keys.size());
  for (const HotKey& hot : keys) {
    reply.Map(5);
    AddKeyFields(reply, hot.key);
    AddField(reply, "requests-per-second", std::llround(hot.per_second));
    AddField(reply, "write-percent", std::llround(100 * hot.write_share));
    AddField(reply, "hot", hot.IsHot(call.settings()));
  }
  return Ok();
}

// These two leave `at` after what they have read.
Status ReadMetrics(const Call& call, size_t& at, KeyProfile::Options& options) {
  if (call.ArgCount() < 4 || !call.ArgIs(2, "metrics")) {
    return Error("ERR METRICS parameter is required");
  }
  TRY(const int64_t count, call.IntegerIn(3, 1, 2, "ERR METRICS count must be > 0 and <= 2"));
  const size_t end = 4 + static_cast<size_t>(count);
  if (end > call.ArgCount()) {
    return Error("ERR METRICS count does not match number of metric types provided");
  }
  for (at = 4; at < end; ++at) {
    const bool cpu = call.ArgIs(at, "cpu");
    if (!cpu && !call.ArgIs(at, "net")) {
      return Error("ERR METRICS no valid metrics passed. Supported: CPU|NET");
    }
    if (std::exchange(cpu ? options.by_time : options.by_bytes, true)) {
      return Error(fmt::format("ERR METRICS {} defined more than once!", cpu ? "CPU" : "NET"));
    }
  }
  return Ok();
}

Status ReadSlots(const Call& call, size_t& at, KeyProfile::Options& options) {
  if (!call.settings().cluster_enabled)
    return Error("ERR SLOTS parameter cannot be used in non-cluster mode");
  if (options.slots) return Error("ERR SLOTS parameter already specified");
  TRY(const int64_t count,
      call.IntegerIn(at + 1, 1, kSlotCount, "ERR SLOTS count must be between 1 and 16384"));
  const size_t end = at + 2 + static_cast<size_t>(count);
  if (end > call.ArgCount()) return Error("ERR not enough slot numbers provided");
  options.slots.emplace();
  for (at += 2; at < end; ++at) {
    TRY(const int64_t slot,
        call.IntegerIn(at, 0, kSlotCount - 1, "ERR Invalid or out of range slot"));
    if (options.slots->test(slot)) return Error("ERR duplicate slot number");
    options.slots->set(slot);
  }
  return Ok();
}

// HOTKEYS START METRICS count [CPU] [NET] [COUNT k] [DURATION seconds] [SAMPLE ratio] [SLOTS ...]
Status Start(Call& call) {
  KeyProfile::Options options;
  size_t at = 0;
  TRY(ReadMetrics(call, at, options));
  while (at < call.ArgCount()) {
    if (at + 1 == call.ArgCount()) return SyntaxError();
    if (call.ArgIs(at, "slots")) {
      TRY(ReadSlots(call, at, options));
      continue;
    }
    if (call.ArgIs(at, "count")) {
      TRY(options.count,
          call.IntegerIn(at + 1, 1, Sketch::kMaxLeaders, "ERR COUNT must be between 1 and 64"));
    } else if (call.ArgIs(at, "duration")) {
      TRY(const int64_t seconds,
          call.IntegerIn(at + 1, 1, 1'000'000, "ERR DURATION must be between 1 and 1000000"));
      options.duration_ms = seconds * 1000;
    } else if (call.ArgIs(at, "sample")) {
      TRY(options.sample_ratio,
          call.IntegerIn(at + 1, 1, INT32_MAX, "ERR SAMPLE ratio must be positive"));
    } else {
      return SyntaxError();
    }
    at += 2;
  }
  TRY(call.state<HotKeys>().profile().Start(options));
  return call.ReplyOk();
}

Status Stop(Call& call) {
  return call.state<HotKeys>().profile().Stop() ? call.ReplyOk() : call.ReplyNull();
}

Status Reset(Call& call) {
  TRY(call.state<HotKeys>().profile().Reset());
  return call.ReplyOk();
}

void AddSlotRanges(Reply& reply, const KeyProfile::Options& options) {
  const auto chosen = [&](size_t slot) {
    return slot < kSlotCount && (!options.slots || options.slots->test(slot));
  };
  const Reply::Mark start = reply.mark();
  size_t ranges = 0;
  for (size_t slot = 0; slot < kSlotCount; ++slot) {
    if (!chosen(slot)) continue;
    const size_t first = slot;
    while (chosen(slot + 1)) ++slot;
    reply.Array(slot == first ? 1 : 2);
    reply.Integer(static_cast<int64_t>(first));
    if (slot != first) reply.Integer(static_cast<int64_t>(slot));
    ++ranges;
  }
  reply.ArrayAt(start, ranges);
}

void AddLeaders(Call& call, const std::vector<Sketch::Leader>& leaders, size_t count, double unit) {
  Reply& reply = call.reply();
  const Reply::Mark start = reply.mark();
  size_t shown = 0;
  for (const Sketch::Leader& leader : leaders) {
    if (shown == count) break;
    if (!leader.key.VisibleTo(UserOf(call.client()))) continue;
    reply.Bulk(leader.key.Shown());
    reply.Integer(static_cast<int64_t>(leader.total / unit));
    ++shown;
  }
  reply.ArrayAt(start, 2 * shown);
}

Status Get(Call& call) {
  TRY(call.CheckLoginIsCurrent());
  const std::optional<KeyProfile::Report> report = call.state<HotKeys>().profile().Get();
  if (!report) return call.ReplyNull();
  const KeyProfile::Options& options = report->options;
  const KeyProfile::Totals& totals = report->totals;
  Reply& reply = call.reply();
  reply.Array(1);
  const Reply::Mark start = reply.mark();
  size_t pairs = 0;
  const auto name = [&](std::string_view field) {
    reply.Bulk(field);
    ++pairs;
  };
  const auto add = [&](std::string_view field, int64_t value) {
    name(field);
    reply.Integer(value);
  };
  const bool sampled_slots = options.slots && options.sample_ratio > 1;

  add("tracking-active", report->active ? 1 : 0);
  add("sample-ratio", options.sample_ratio);
  name("selected-slots");
  AddSlotRanges(reply, options);
  if (sampled_slots) add("sampled-commands-selected-slots-us", totals.sampled.ns / 1000);
  if (options.slots) add("all-commands-selected-slots-us", totals.selected.ns / 1000);
  add("all-commands-all-slots-us", totals.all.ns / 1000);
  if (sampled_slots) add("net-bytes-sampled-commands-selected-slots", totals.sampled.bytes);
  if (options.slots) add("net-bytes-all-commands-selected-slots", totals.selected.bytes);
  add("net-bytes-all-commands-all-slots", totals.all.bytes);
  add("collection-start-time-unix-ms", report->started_unix_ms);
  add("collection-duration-ms", report->end.monotonic_ms - report->start.monotonic_ms);
  if (options.by_time) {
    add("total-cpu-time-user-ms", (report->end.user_us - report->start.user_us) / 1000);
    add("total-cpu-time-sys-ms", (report->end.system_us - report->start.system_us) / 1000);
  }
  if (options.by_bytes) add("total-net-bytes", totals.sampled.bytes);
  if (options.by_time) {
    name("by-cpu-time-us");
    AddLeaders(call, report->by_time, options.count, 1000);
  }
  if (options.by_bytes) {
    name("by-net-bytes");
    AddLeaders(call, report->by_bytes, options.count, 1);
  }
  reply.MapAt(start, pairs);
  return Ok();
}

constexpr uint32_t kOperator = kAdmin | kDangerous | kNoScript | kWhileLoading | kWhileStale;

constexpr Command kCommands[] = {
    {.name = "holdfast|hotkeys",
     .run = ListHotKeys,
     .arity = -2,
     .flags = kOperator | kWhileBusy,
     .syntax = "[count]",
     .summary = "Gives the most requested keys of the last seconds."},
    {.name = "hotkeys|start",
     .run = Start,
     .arity = -2,
     .flags = kOperator,
     .syntax = "METRICS count [CPU] [NET] [COUNT k] [DURATION seconds] [SAMPLE ratio] "
               "[SLOTS count slot ...]",
     .summary = "Starts charging each command's time and bytes to its keys.",
     .differs = "Transactions and scripts are charged as the commands that they run."},
    {.name = "hotkeys|stop",
     .run = Stop,
     .arity = 2,
     .flags = kOperator,
     .summary = "Stops the session, and keeps its results."},
    {.name = "hotkeys|get",
     .run = Get,
     .arity = 2,
     .flags = kOperator,
     .summary = "Gives the session's costliest keys.",
     .differs = "It leaves out the keys that the user may not read."},
    {.name = "hotkeys|reset",
     .run = Reset,
     .arity = 2,
     .flags = kOperator,
     .summary = "Drops the results of a stopped session."},
};

}  // namespace

std::span<const Command> HotKeyCommands() { return kCommands; }

}  // namespace holdfast
