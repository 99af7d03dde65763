#include "node/features/diagnostics/trouble.h"

#include <algorithm>
#include <cmath>
#include <iterator>

#include "base/clock.h"
#include "node/command/client.h"
#include "node/engine/engine.h"
#include "node/engine/shard.h"
#include "node/engine/shard_worker.h"
#include "node/engine/work.h"

namespace holdfast {
namespace {

// The commands that these run are counted themselves.
bool RunsOthers(const Command& command) {
  return command.Has(kRunsQueue) || (command.family == Family::kScripting && command.HasKeys());
}

template <typename Visit>
void ForEachKey(int db, const Command& command, Args args, const Visit& visit) {
  if (command.one_key) return visit(Key(db, args[1]));
  KeyList keys;
  command.FindKeys(args, keys);
  for (const uint32_t at : keys.positions) visit(Key(db, args[at]));
}

// As an array of bulk strings.
size_t WireBytes(Args args) {
  const auto header = [](size_t number) { return std::to_string(number).size() + 3; };
  size_t bytes = header(args.size());
  for (const std::string_view word : args) bytes += header(word.size()) + word.size() + 2;
  return bytes;
}

template <typename Listed>
void HideFrom(const User* viewer, std::vector<Listed>& list) {
  if (viewer == nullptr) return;
  std::erase_if(list, [&](const Listed& listed) { return !listed.key.VisibleTo(*viewer); });
}

int64_t WindowMs(const Settings& settings) { return settings.hotkeys_window_seconds * 1000; }

}  // namespace

Trouble::Trouble(Node& node, int shards) : node_(node), parts_(shards), profile_(shards) {}

std::vector<HotKey> Trouble::Hottest(const User* viewer) {
  // Any key may be drawn once or twice by chance.
  constexpr int64_t kEnoughSamples = 4;
  const auto settings = node_.settings();
  const int64_t ratio = settings->hotkeys_sample_ratio;
  const auto least = static_cast<double>(ratio > 1 ? kEnoughSamples * ratio : 0);
  std::vector<HotKey> keys;
  for (Part& part : parts_) part.hot.AppendTo(keys, least, MonotonicMs(), WindowMs(*settings));
  HideFrom(viewer, keys);
  std::ranges::sort(keys, std::greater(), &HotKey::per_second);
  return keys;
}

BigKeys::Report Trouble::Biggest(const User* viewer) const {
  BigKeys::Report all;
  for (const Part& part : parts_) {
    BigKeys::Report report = part.big.report();
    std::ranges::move(report.keys, std::back_inserter(all.keys));
    all.complete = all.complete && report.complete;
  }
  HideFrom(viewer, all.keys);
  std::ranges::sort(all.keys, std::greater(), [](const BigKey& big) { return big.size.memory; });
  return all;
}

std::vector<int64_t> Trouble::Forecast(int64_t interval_ms, size_t count) const {
  std::vector<double> estimates(count);
  const int64_t now_ms = UnixMs();
  for (const Part& part : parts_) part.expiries.AddTo(estimates, now_ms, interval_ms);
  std::vector<int64_t> keys(count);
  std::ranges::transform(estimates, keys.begin(), [](double real) { return std::llround(real); });
  return keys;
}

std::vector<BigBatch> Trouble::BigBatches() const {
  const std::lock_guard lock(mutex_);
  std::vector<BigBatch> batches;
  batches.reserve(big_batches_.size());
  for (const auto& [name, batch] : big_batches_) batches.push_back(batch);
  return batches;
}

void Trouble::ForgetBigBatches() {
  const std::lock_guard lock(mutex_);
  big_batches_.clear();
}

void Trouble::CheckSize(const Settings& settings, const Client& client, const Command& command,
                        Args args) {
  const size_t size = command.Has(kRunsQueue) && client.transaction != nullptr
                          ? client.transaction->requests.size()
                          : args.size() - 1;
  if (size <= settings.big_batch_size || command.Has(kAdmin)) return;
  const std::lock_guard lock(mutex_);
  BigBatch& batch = big_batches_[command.name];
  batch = {command.name, batch.count + 1, UnixMs() / 1000, size, client.endpoints.remote};
}

void Trouble::Sample(Work& work, const Client& client, const Command& command, Args args) {
  ShardWorker& worker = work.worker();
  const int64_t ratio = work.settings().hotkeys_sample_ratio;
  // Gaps of random length, so that no rhythm in the requests hides a key. While sampling is off it
  // still looks now and then, in case this work's settings are out of date.
  constexpr int64_t kGapWhileOff = 1'000'000;
  worker.SampleAfter(ratio == 0 ? kGapWhileOff
                                : 1 + static_cast<int64_t>(worker.random().Below(2 * ratio - 1)));
  if (ratio == 0 || !command.HasKeys() || RunsOthers(command)) return;
  ForEachKey(client.db, command, args, [&](const Key& key) {
    const int shard = parts_.size() == 1 ? 0 : node_.ShardOfSlot(key.slot());
    parts_[shard].hot.Add(key, static_cast<double>(ratio), command.Has(kWrite), worker.coarse_ms(),
                          WindowMs(work.settings()));
  });
}

void Trouble::Charge(Work& work, const Client& client, const Command& command, Args args,
                     int64_t ns, size_t reply_bytes) {
  if (!profile_.active() || RunsOthers(command)) return;
  std::vector<Key> keys;
  ForEachKey(client.db, command, args, [&](const Key& key) { keys.push_back(key); });
  profile_.Add(node_, work.worker().index(), keys,
               {ns, static_cast<int64_t>(WireBytes(args) + reply_bytes)}, work.worker().random());
}

bool Trouble::Step(Work& work, int shard) {
  constexpr int64_t kSurveyEveryMs = 500;
  Part& part = parts_[shard];
  Keyspace& keyspace = node_.shard(shard).keyspace();
  if (const int64_t now_ms = work.worker().coarse_ms(); now_ms >= part.next_survey_ms) {
    part.next_survey_ms = now_ms + kSurveyEveryMs;
    part.big.Refresh(keyspace, work.settings());
    part.expiries.Renew(keyspace);
  }
  return part.expiries.Step(keyspace) || part.big.StepSearch(keyspace);
}

}  // namespace holdfast
