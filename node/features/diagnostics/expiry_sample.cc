#include "node/features/diagnostics/expiry_sample.h"

#include <algorithm>
#include <utility>

#include "storage/keyspace/keyspace.h"

namespace holdfast {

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

bool ExpirySample::Step(const Keyspace& keyspace) {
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

}  // namespace holdfast
