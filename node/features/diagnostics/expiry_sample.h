#pragma once

#include <cstdint>
#include <mutex>
#include <span>
#include <vector>

namespace holdfast {

class Keyspace;

// When one shard's keys expire: all of them up to 4,096, and past that a sample. The table is in
// hash order, so its first keys are a fair one. Only the Work that has the shard may call it,
// except where a method says otherwise.
class ExpirySample {
 public:
  // Starts a new sample, if the keys have changed and none is being taken.
  void Renew(const Keyspace& keyspace);
  // Takes some tens of microseconds. False if there is nothing to do.
  bool Step(const Keyspace& keyspace);

  // Adds the keys that expire in each interval from `now_ms` on. Any thread.
  void AddTo(std::span<double> intervals, int64_t now_ms, int64_t interval_ms) const;

 private:
  struct Point {
    int64_t expiry;
    double keys;  // That it stands for.
  };

  uint64_t sampled_changes_ = 0;
  std::vector<int> databases_left_;
  size_t expiring_ = 0;  // In all databases.
  uint64_t cursor_ = 0;
  std::vector<int64_t> of_database_;
  std::vector<Point> taken_;

  mutable std::mutex mutex_;
  std::vector<Point> published_;
};

}  // namespace holdfast
