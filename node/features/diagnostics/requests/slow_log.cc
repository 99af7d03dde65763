#include "node/features/diagnostics/requests/slow_log.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/clock.h"
#include "node/command/call.h"
#include "node/command/client.h"
#include "node/config/settings.h"
#include "node/engine/engine.h"
#include "node/engine/work.h"
#include "storage/keyspace/keyspace.h"

namespace holdfast {
namespace {

constexpr size_t kMaxWords = 32;
constexpr size_t kMaxWordBytes = 128;
constexpr size_t kMaxSpikes = 160;

void NoteBiggestKey(Call& call, SlowLog::Entry& entry) {
  KeyList keys;
  call.command().FindKeys(call.ArgsFrom(0), keys);
  for (const uint32_t at : keys.positions) {
    const Key key = call.KeyAt(at);
    if (!entry.key) entry.key.emplace(key);
    if (call.command().family == Family::kLock ||
        !call.work().held().Has(call.work().engine().ShardOfSlot(key.slot()))) {
      continue;
    }
    const Entry* stored = call.work().KeyspaceOf(key).FindStored(key);
    if (stored == nullptr) continue;
    if (const KeySize size = KeySize::Of(*stored);
        !entry.key_size || size.memory > entry.key_size->memory) {
      entry.key.emplace(key);
      entry.key_size = size;
    }
  }
}

}  // namespace

std::string_view ShownWord(const Command& command, Args args, size_t at) {
  const size_t name_words = command.name.find('|') == std::string_view::npos ? 1 : 2;
  return command.Has(kSecret) && at >= name_words ? "(redacted)" : args[at];
}

void SlowLog::Ran(Call& call, const Measured& measured) {
  if (measured.extent == Measured::Extent::kShare) return;
  const Settings& settings = call.settings();
  const int64_t us = measured.ns / 1000;
  if (settings.slowlog_log_slower_than_us >= 0 && us >= settings.slowlog_log_slower_than_us) {
    AddEntry(call, us);
  }
  if (settings.latency_monitor_threshold_ms > 0 &&
      us / 1000 >= settings.latency_monitor_threshold_ms) {
    AddSpike(call.command().Has(kFast) ? "fast-command" : "command", us / 1000);
  }
}

void SlowLog::AddEntry(Call& call, int64_t us) {
  const Command& command = call.command();
  const Client& client = call.client();
  const Args args = call.ArgsFrom(0);
  if (command.Has(kRunsQueue)) return;  // Its commands are logged themselves.
  Entry entry{0,           UnixMs() / 1000, us, {}, client.endpoints.remote, client.labels().name,
              command.name};
  NoteBiggestKey(call, entry);
  const size_t shown = args.size() > kMaxWords ? kMaxWords - 1 : args.size();
  for (size_t at = 0; at < shown; ++at) {
    const std::string_view word = ShownWord(command, args, at);
    std::string& kept = entry.words.emplace_back(word.substr(0, kMaxWordBytes));
    if (word.size() > kMaxWordBytes)
      kept += fmt::format("... ({} more bytes)", word.size() - kMaxWordBytes);
  }
  if (shown < args.size())
    entry.words.push_back(fmt::format("... ({} more arguments)", args.size() - shown));

  const auto max_entries = static_cast<size_t>(call.settings().slowlog_max_len);
  const std::lock_guard lock(mutex_);
  entry.id = next_id_++;
  entries_.push_front(std::move(entry));
  while (entries_.size() > max_entries) entries_.pop_back();
}

std::vector<SlowLog::Entry> SlowLog::Entries(size_t count) const {
  const std::lock_guard lock(mutex_);
  return {entries_.begin(),
          entries_.begin() + static_cast<ptrdiff_t>(std::min(count, entries_.size()))};
}

size_t SlowLog::size() const {
  const std::lock_guard lock(mutex_);
  return entries_.size();
}

uint64_t SlowLog::total() const {
  const std::lock_guard lock(mutex_);
  return next_id_;
}

void SlowLog::Clear() {
  const std::lock_guard lock(mutex_);
  entries_.clear();
}

void SlowLog::AddSpike(const std::string& event, int64_t ms) {
  const int64_t now = UnixMs() / 1000;
  const std::lock_guard lock(mutex_);
  Spikes& spikes = spikes_[event];
  spikes.worst_ms = std::max(spikes.worst_ms, ms);
  if (spikes.recent.empty() || spikes.recent.back().unix_s != now)
    spikes.recent.push_back({now, 0});
  spikes.recent.back().ms = std::max(spikes.recent.back().ms, ms);
  if (spikes.recent.size() > kMaxSpikes) spikes.recent.pop_front();
}

std::map<std::string, SlowLog::Spikes> SlowLog::AllSpikes() const {
  const std::lock_guard lock(mutex_);
  return spikes_;
}

bool SlowLog::ClearSpikes(const std::string& event) {
  const std::lock_guard lock(mutex_);
  return spikes_.erase(event) != 0;
}

}  // namespace holdfast
