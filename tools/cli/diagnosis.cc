#include "tools/cli/diagnosis.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <chrono>
#include <map>
#include <thread>

#include "node/logging/log.h"
#include "tools/cli/differences.h"
#include "tools/cli/table.h"

namespace holdfast::cli {
namespace {

struct Examination {
  void Add(Finding finding) {
    const auto same_kind = std::ranges::count(result.findings, finding.kind, &Finding::kind);
    if (same_kind < criteria.per_check) result.findings.push_back(std::move(finding));
  }

  const Remote& node;
  const Criteria& criteria;
  int64_t since_unix_s;  // On the server's clock.
  Diagnosis result = {};
};

// The sum of the numbers that follow `label` in INFO's text.
int64_t SumAfter(std::string_view info, std::string_view label) {
  int64_t sum = 0;
  for (size_t at = 0; (at = info.find(label, at)) != std::string_view::npos;) {
    at += label.size();
    int64_t number = 0;
    std::from_chars(info.data() + at, info.data() + info.size(), number);
    sum += number;
  }
  return sum;
}

std::string Bytes(int64_t bytes) {
  const auto real = static_cast<double>(bytes);
  if (bytes >= 1 << 20) return fmt::format("{:.1f} MB", real / (1 << 20));
  return bytes >= 1 << 10 ? fmt::format("{:.1f} KB", real / (1 << 10))
                          : fmt::format("{} bytes", bytes);
}

// These take the fields of a row into the finding, and return them as a phrase.
int64_t TakeNumber(Finding& finding, const Value& row, std::string field) {
  const int64_t number = row.Field(field).integer;
  std::ranges::replace(field, '-', '_');
  finding.numbers.emplace_back(std::move(field), number);
  return number;
}

std::string TakeText(Finding& finding, const Value& row, const std::string& field) {
  return finding.texts.emplace_back(field, Escaped(row.Field(field).text)).second;
}

std::string TakeKey(Finding& finding, const Value& row) {
  const std::string name = TakeText(finding, row, "key");
  const int64_t db = TakeNumber(finding, row, "db");
  return db == 0 ? fmt::format("\"{}\"", name) : fmt::format("\"{}\" in database {}", name, db);
}

std::string TakeSize(Finding& finding, const Value& row) {
  const std::string type = TakeText(finding, row, "type");
  const int64_t length = TakeNumber(finding, row, "length");
  const int64_t memory = TakeNumber(finding, row, "memory");
  return type == "string" ? fmt::format("a string of {}", Bytes(length))
                          : fmt::format("a {} of {} elements, {}", type, length, Bytes(memory));
}

Status CheckHotKeys(Examination& exam) {
  TRY(const Value report, exam.node.Call({"HOLDFAST", "HOTKEYS", "-1"}));
  if (report.Field("sample-ratio").integer == 0) {
    exam.result.notes.emplace_back("Hot keys are not tracked, since hotkeys-sample-ratio is 0.");
  }
  for (const Value& row : report.Field("keys").elements) {
    if (row.Field("hot").integer == 0) continue;
    Finding finding{.kind = "hot-key"};
    const std::string key = TakeKey(finding, row);
    const int64_t rate = TakeNumber(finding, row, "requests-per-second");
    const int64_t writes = TakeNumber(finding, row, "write-percent");
    finding.summary = fmt::format("{} gets {} requests/s, {}% of them writes", key, rate, writes);
    finding.advice =
        writes >= 50
            ? "One shard takes all of a key's writes. Spread them over several keys and add those "
              "up when reading, or gather them in the application first."
            : "Keep a copy in the application, with CLIENT TRACKING to invalidate it. If the key "
              "expires, read it with CACHE.GET, so that one client reloads it and not all.";
    exam.Add(std::move(finding));
  }
  return Ok();
}

std::string AdviceOnBig(std::string_view type) {
  if (type == "string") {
    return "Every read sends the whole value. Compress it, or split it into a hash and read only "
           "the fields that are needed.";
  }
  if (type == "list" || type == "stream") {
    return "Check that its consumers keep up. Cap it with LTRIM or XTRIM, and read it in ranges.";
  }
  return "It loads a single shard, and reading all of it stalls that shard. Split it over several "
         "keys, and read it with HSCAN, SSCAN or ZSCAN.";
}

Status CheckBigKeys(Examination& exam) {
  TRY(const Value report, exam.node.Call({"HOLDFAST", "BIGKEYS", "-1"}));
  const int64_t known = report.Field("known").integer;
  if (report.Field("complete").integer == 0) {
    exam.result.notes.push_back(
        fmt::format("There may be more than {}.", CountText(known, "big key")));
  } else if (known > exam.criteria.per_check) {
    exam.result.notes.push_back(fmt::format("There are {} big keys in all.", known));
  }
  for (const Value& row : report.Field("keys").elements) {
    Finding finding{.kind = "big-key", .advice = AdviceOnBig(row.Field("type").text)};
    const std::string key = TakeKey(finding, row);
    finding.summary = fmt::format("{} is {}", key, TakeSize(finding, row));
    exam.Add(std::move(finding));
  }
  return Ok();
}

// Under a steady load each interval has no more expiries than the one before, however short the
// TTLs are. So a cliff is a rise, and not just a large share.
Status CheckExpiries(Examination& exam) {
  constexpr size_t kIntervalSeconds = 10;
  constexpr size_t kIntervals = 8640;  // A day.
  constexpr size_t kBaselineIntervals = 6;
  constexpr int64_t kRise = 5;
  TRY(const Value info, exam.node.Call({"INFO", "keyspace"}));
  TRY(const Value forecast,
      exam.node.Call(
          {"HOLDFAST", "EXPIRIES", std::to_string(kIntervalSeconds), std::to_string(kIntervals)}));
  const int64_t all_keys = std::max<int64_t>(SumAfter(info.text, ":keys="), 1);
  const auto keys_in = [&](size_t from, size_t to) {
    int64_t keys = 0;
    for (size_t at = from; at < std::min(to, forecast.elements.size()); ++at) {
      keys += forecast.elements[at].integer;
    }
    return keys;
  };
  for (size_t at = 1; at < kIntervals; ++at) {
    // Two intervals, since a cliff may lie across a boundary.
    const int64_t keys = keys_in(at, at + 2);
    const size_t before = std::min(at, kBaselineIntervals);
    const int64_t percent = std::min<int64_t>(100 * keys / all_keys, 100);
    if (keys_in(at, at + 1) == 0 || keys < exam.criteria.cliff_keys ||
        percent < exam.criteria.cliff_percent ||
        keys * static_cast<int64_t>(before) < 2 * kRise * keys_in(at - before, at)) {
      continue;
    }
    const auto seconds = static_cast<int64_t>(at * kIntervalSeconds);
    exam.Add(
        {.kind = "expiry-cliff",
         .summary = fmt::format("{} keys, {}% of all, expire within {} s, starting in {} min "
                                "{} s",
                                keys, percent, 2 * kIntervalSeconds, seconds / 60, seconds % 60),
         .advice = "Their misses will reach the database together. Add a random part to each "
                   "TTL, as CACHE.FILL does with JITTER.",
         .numbers = {{"keys", keys}, {"percent", percent}, {"in_seconds", seconds}}});
    ++at;
  }
  return Ok();
}

Status CheckMisses(Examination& exam) {
  constexpr int64_t kEnoughLookups = 1000;
  TRY(const Value first, exam.node.Call({"INFO", "stats"}));
  std::this_thread::sleep_for(std::chrono::milliseconds(exam.criteria.watch_ms));
  TRY(const Value last, exam.node.Call({"INFO", "stats"}));
  const auto growth = [&](std::string_view label, bool only_recent) {
    return SumAfter(last.text, label) - (only_recent ? SumAfter(first.text, label) : 0);
  };
  const auto lookups_since = [&](bool only_recent) {
    return growth("\nkeyspace_hits:", only_recent) + growth("\nkeyspace_misses:", only_recent);
  };
  const bool recent = lookups_since(true) >= kEnoughLookups;
  const int64_t lookups = lookups_since(recent);
  if (lookups < kEnoughLookups) return Ok();
  const int64_t percent = 100 * growth("\nkeyspace_misses:", recent) / lookups;
  if (percent < exam.criteria.miss_percent) return Ok();
  exam.Add({.kind = "miss-rate",
            .summary = fmt::format("{}% of {} reads {} found no key", percent, lookups,
                                   recent ? "just now" : "since the counters were reset"),
            .advice = growth("\nevicted_keys:", recent) > 0
                          ? "Keys are being evicted. Raise maxmemory, or cache less."
                          : "If the rows do not exist, remember that with CACHE.ABSENT or put a "
                            "Bloom filter in front. If they do, lengthen TTLs or warm the cache.",
            .numbers = {{"percent", percent}, {"reads", lookups}}});
  return Ok();
}

Status CheckBatches(Examination& exam) {
  TRY(const Value report, exam.node.Call({"HOLDFAST", "BATCHES"}));
  for (const Value& row : report.elements) {
    if (row.Field("time").integer < exam.since_unix_s) continue;
    Finding finding{.kind = "oversized-batch",
                    .advice =
                        "Other clients of its shards wait until all of it has run. Send a "
                        "pipeline of pieces of a few hundred."};
    const std::string command = TakeText(finding, row, "command");
    const std::string client = TakeText(finding, row, "client");
    const int64_t size = TakeNumber(finding, row, "size");
    finding.summary = fmt::format("{} with {} {} from {} ({} so far)", command, size,
                                  command == "exec" ? "commands" : "arguments", client,
                                  TakeNumber(finding, row, "count"));
    exam.Add(std::move(finding));
  }
  return Ok();
}

std::string AdviceOnSlow(std::string_view command, bool has_size) {
  if (command == "keys") return "KEYS stalls every shard. Use SCAN.";
  if (command.starts_with("eval") || command.starts_with("fcall")) {
    return "Other clients wait while a script runs. Do less in each call.";
  }
  return has_size ? "Its shard served nobody else meanwhile. Ask for less at a time, with a range "
                    "or a scan, or split the key."
                  : "Other clients may have waited for it. SLOWLOG GET has its arguments.";
}

Status CheckSlowCommands(Examination& exam) {
  TRY(Value report, exam.node.Call({"HOLDFAST", "SLOWLOG", "-1"}));
  std::erase_if(report.elements,
                [&](const Value& row) { return row.Field("time").integer < exam.since_unix_s; });
  std::map<std::string, int64_t> counts;
  for (const Value& row : report.elements) ++counts[row.Field("command").text];
  std::ranges::sort(report.elements, std::greater(),
                    [](const Value& row) { return row.Field("microseconds").integer; });
  // One finding for each command: its slowest call.
  for (const Value& row : report.elements) {
    const int64_t count = std::exchange(counts[row.Field("command").text], 0);
    if (count == 0) continue;
    Finding finding{.kind = "slow-command", .numbers = {{"count", count}}};
    const std::string command = TakeText(finding, row, "command");
    const bool has_size = !row.Field("type").text.empty();
    finding.summary =
        fmt::format("{} took {:.1f} ms", command,
                    static_cast<double>(TakeNumber(finding, row, "microseconds")) / 1000);
    if (has_size || !row.Field("key").text.empty())
      finding.summary += " on " + TakeKey(finding, row);
    if (has_size) finding.summary += ", " + TakeSize(finding, row);
    if (count > 1) finding.summary += fmt::format(" (the slowest of {})", count);
    finding.advice = AdviceOnSlow(command, has_size);
    exam.Add(std::move(finding));
  }
  return Ok();
}

Status CheckMembers(Examination& exam) {
  const Result<NodeReport> view = AskStatus(exam.node);
  if (!view.ok()) {
    exam.result.notes.push_back("Members were not compared: " + Escaped(view.status().message()));
    return Ok();
  }
  Differences differences = CompareMembers(*view);
  for (Difference& one : differences.found) {
    exam.Add({.kind = "members-differ",
              .summary = std::move(one.summary),
              .advice = std::string(kAdviceOnDifferences),
              .texts = {{"setting", std::move(one.name)}}});
  }
  std::ranges::move(differences.notes, std::back_inserter(exam.result.notes));
  return Ok();
}

}  // namespace

Result<Diagnosis> Diagnose(const Remote& node, const Criteria& criteria) {
  TRY(const Value info, node.Call({"INFO", "server"}));
  Examination exam{node, criteria,
                   SumAfter(info.text, "\nserver_time_usec:") / 1'000'000 - 60 * criteria.minutes};
  for (const auto check : {CheckHotKeys, CheckBigKeys, CheckExpiries, CheckMisses, CheckBatches,
                           CheckSlowCommands, CheckMembers}) {
    const Status checked = check(exam);
    // A member that is cut off names no keys, and the other checks matter all the more.
    if (!checked.Is(ErrorCode::kNoPrimary)) TRY(checked);
    std::vector<std::string>& notes = exam.result.notes;
    const std::string note = fmt::format("Some checks were left out. {}", checked.message());
    if (!checked.ok() && std::ranges::find(notes, note) == notes.end()) notes.push_back(note);
  }
  return std::move(exam.result);
}

}  // namespace holdfast::cli
