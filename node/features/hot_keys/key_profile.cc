#include "node/features/hot_keys/key_profile.h"

#include <sys/resource.h>

#include <algorithm>
#include <iterator>
#include <string>

#include "base/clock.h"
#include "base/random.h"
#include "node/engine/engine.h"
#include "node/engine/shard_worker.h"
#include "node/engine/work.h"
#include "node/features/hot_keys/requested_keys.h"

namespace holdfast {
namespace {

// As an array of bulk strings.
size_t WireBytes(Args args) {
  const auto header = [](size_t number) { return std::to_string(number).size() + 3; };
  size_t bytes = header(args.size());
  for (const std::string_view word : args) bytes += header(word.size()) + word.size() + 2;
  return bytes;
}

}  // namespace

KeyProfile::KeyProfile(Engine& engine, CommandObservers& observers)
    : engine_(engine), observers_(observers), parts_(engine.shard_count()) {}

KeyProfile::Instant KeyProfile::Instant::Now() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  const auto us = [](const timeval& time) { return time.tv_sec * 1'000'000 + time.tv_usec; };
  return {MonotonicMs(), us(usage.ru_utime), us(usage.ru_stime)};
}

void KeyProfile::ClearParts(const std::shared_ptr<const Options>& options) {
  for (Part& part : parts_) {
    const std::lock_guard lock(part.mutex);
    part.options = options;
    part.totals = {};
    part.by_time = {};
    part.by_bytes = {};
  }
}

Status KeyProfile::Start(const Options& options) {
  const std::lock_guard lock(mutex_);
  if (active()) return Error("ERR hotkey tracking session already in progress");
  session_ = Report{.options = options, .started_unix_ms = UnixMs(), .start = Instant::Now()};
  ClearParts(std::make_shared<const Options>(options));
  active_ = true;
  observers_.Begin(CommandObservers::Demand::kEveryCall);
  return Ok();
}

bool KeyProfile::StopLocked() {
  if (!active_.exchange(false)) return false;
  observers_.End(CommandObservers::Demand::kEveryCall);
  for (Part& part : parts_) {
    const std::lock_guard lock(part.mutex);
    part.options = nullptr;
  }
  session_->active = false;
  session_->end = Instant::Now();
  return true;
}

bool KeyProfile::Stop() {
  const std::lock_guard lock(mutex_);
  return StopLocked();
}

Status KeyProfile::Reset() {
  const std::lock_guard lock(mutex_);
  if (active()) return Error("ERR hotkey tracking session in progress, stop tracking first");
  session_.reset();
  ClearParts(nullptr);
  return Ok();
}

void KeyProfile::Tick() {
  const std::lock_guard lock(mutex_);
  if (active() && session_->options.duration_ms != 0 &&
      MonotonicMs() >= session_->start.monotonic_ms + session_->options.duration_ms) {
    StopLocked();
  }
}

std::optional<KeyProfile::Report> KeyProfile::Get() {
  const std::lock_guard lock(mutex_);
  std::optional<Report> report = session_;
  if (!report) return report;
  if (report->active) report->end = Instant::Now();
  for (Part& part : parts_) {
    const std::lock_guard part_lock(part.mutex);
    report->totals.all += part.totals.all;
    report->totals.selected += part.totals.selected;
    report->totals.sampled += part.totals.sampled;
    std::ranges::copy(part.by_time.leaders(), std::back_inserter(report->by_time));
    std::ranges::copy(part.by_bytes.leaders(), std::back_inserter(report->by_bytes));
  }
  SortLeaders(report->by_time);
  SortLeaders(report->by_bytes);
  return report;
}

void KeyProfile::Ran(Call& call, const Measured& measured) {
  // A sum's shares have been charged.
  if (!active() || measured.extent == Measured::Extent::kSumOfShares ||
      RunsOthers(call.command())) {
    return;
  }
  std::vector<Key> keys;
  ForEachRequestedKey(call, [&](const Key& key) { keys.push_back(key); });
  const auto bytes = static_cast<int64_t>(WireBytes(call.ArgsFrom(0)) + measured.reply_bytes);
  ShardWorker& worker = call.work().worker();
  Add(worker.index(), keys, {measured.ns, bytes}, worker.random());
}

void KeyProfile::Add(int worker, std::span<const Key> keys, Cost cost, Random& random) {
  {
    Part& own = parts_[worker];
    const std::lock_guard lock(own.mutex);
    if (own.options == nullptr) return;
    own.totals.all += cost;
    const auto& slots = own.options->slots;
    if (keys.empty() || (slots && !slots->test(keys.front().slot()))) return;
    own.totals.selected += cost;
    if (random.Below(own.options->sample_ratio) != 0) return;
    own.totals.sampled += cost;
  }
  const auto share = [&](int64_t whole) {
    return static_cast<double>(whole) / static_cast<double>(keys.size());
  };
  for (const Key& key : keys) {
    Part& part = parts_[engine_.ShardOfSlot(key.slot())];
    const std::lock_guard lock(part.mutex);
    if (part.options == nullptr) return;
    if (part.options->by_time) part.by_time.Add(key, share(cost.ns), false);
    if (part.options->by_bytes) part.by_bytes.Add(key, share(cost.bytes), false);
  }
}

}  // namespace holdfast
