#pragma once

#include <cstdint>
#include <mutex>
#include <span>
#include <vector>

#include "node/engine/shard_extension.h"

namespace holdfast {

class Keyspace;
template <typename T>
class PerShard;

// When one shard's keys expire: all of them up to 4,096, and past that a sample. The table is in
// hash order, so its first keys are a fair one. Only the Work that has the shard may call it,
// except where a method says otherwise.
class ExpirySample final : public ShardExtension {
 public:
  using ShardExtension::ShardExtension;

  // Adds the keys that expire in each interval from `now_ms` on. Any thread.
  void AddTo(std::span<double> intervals, int64_t now_ms, int64_t interval_ms) const;

 private:
  struct Point {
    int64_t expiry;
    double keys;  // That it stands for.
  };

  bool Step(Work& work) override;
  // Starts a new sample, if the keys have changed and none is being taken.
  void Renew(const Keyspace& keyspace);
  // False if no sample is being taken.
  bool TakeSome(const Keyspace& keyspace);

  int64_t next_renewal_ms_ = 0;
  uint64_t sampled_changes_ = 0;
  std::vector<int> databases_left_;
  size_t expiring_ = 0;  // In all databases.
  uint64_t cursor_ = 0;
  std::vector<int64_t> of_database_;
  std::vector<Point> taken_;

  mutable std::mutex mutex_;
  std::vector<Point> published_;
};

// How many keys expire in each of the `count` coming intervals. Any thread; it waits for no shard.
std::vector<int64_t> ExpiryForecast(const PerShard<ExpirySample>& shards, int64_t interval_ms,
                                    size_t count);

}  // namespace holdfast
