#include "node/features/diagnostics/keys/expiry_sample.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/clock.h"
#include "node/engine/per_shard.h"
#include "node/engine/shard_worker.h"
#include "storage/keyspace/keyspace.h"

namespace holdfast {

bool ExpirySample::Step(Work& work) {
  constexpr int64_t kRenewEveryMs = 500;
  if (const int64_t now_ms = work.worker().coarse_ms(); now_ms >= next_renewal_ms_) {
    next_renewal_ms_ = now_ms + kRenewEveryMs;
    Renew(shard().keyspace());
  }
  return TakeSome(shard().keyspace());
}

void ExpirySample::Renew(const Keyspace& keyspace) {
  if (!databases_left_.empty() || sampled_changes_ == keyspace.changes()) return;
  sampled_changes_ = keyspace.changes();
  expiring_ = 0;
  for (const int db : keyspace.databases_in_use()) {
    const size_t expiring = keyspace.DatabaseIfAny(db)->expiring;
    if (db < 0 || expiring == 0) continue;
    expiring_ += expiring;
    databases_left_.push_back(db);
  }
  if (expiring_ != 0) return;
  const std::lock_guard lock(mutex_);
  published_.clear();
}

bool ExpirySample::TakeSome(const Keyspace& keyspace) {
  constexpr size_t kSampleSize = 4096;
  if (databases_left_.empty()) return false;
  if (const Database* database = keyspace.DatabaseIfAny(databases_left_.back())) {
    const size_t share = std::min(kSampleSize * database->expiring / expiring_ + 1, kSampleSize);
    std::vector<Entry*> entries;
    cursor_ = database->table.ScanTimed(cursor_, entries);
    for (const Entry* entry : entries) {
      if (of_database_.size() >= share) break;
      if (entry->expiry() != kNever) of_database_.push_back(entry->expiry());
    }
    if (cursor_ != 0 && of_database_.size() < share) return true;
    for (const int64_t expiry : of_database_) {
      taken_.push_back({expiry, static_cast<double>(database->expiring) /
                                    static_cast<double>(of_database_.size())});
    }
  }
  cursor_ = 0;
  of_database_.clear();
  databases_left_.pop_back();
  if (databases_left_.empty()) {
    const std::lock_guard lock(mutex_);
    published_ = std::exchange(taken_, {});
  }
  return true;
}

void ExpirySample::AddTo(std::span<double> intervals, int64_t now_ms, int64_t interval_ms) const {
  const std::lock_guard lock(mutex_);
  for (const Point& point : published_) {
    if (point.expiry < now_ms) continue;
    const auto index = static_cast<size_t>((point.expiry - now_ms) / interval_ms);
    if (index < intervals.size()) intervals[index] += point.keys;
  }
}

std::vector<int64_t> ExpiryForecast(const PerShard<ExpirySample>& shards, int64_t interval_ms,
                                    size_t count) {
  std::vector<double> estimates(count);
  const int64_t now_ms = UnixMs();
  for (const ExpirySample& shard : shards) shard.AddTo(estimates, now_ms, interval_ms);
  std::vector<int64_t> keys(count);
  std::ranges::transform(estimates, keys.begin(), [](double real) { return std::llround(real); });
  return keys;
}

}  // namespace holdfast
