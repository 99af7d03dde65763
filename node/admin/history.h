#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <vector>

#include "node/admin/vitals.h"

namespace holdfast {

// The last five minutes, for the dashboard's charts. One thread at a time.
class History {
 public:
  // The time between two samples. What was not measured in it is absent.
  struct Point {
    int64_t unix_ms = 0;
    double commands_per_second = 0;
    std::optional<double> p50_us;
    std::optional<double> p99_us;
    std::optional<double> hit_rate;
    uint64_t memory = 0;
    uint64_t resident = 0;
    uint64_t lag = 0;  // Of the furthest replica, or on a replica what it has yet to apply.
  };
  struct ShardLoad {
    double cpu = 0;  // The share of a core that its thread took.
    double lookups_per_second = 0;
  };

  // Once a second.
  void Add(Vitals now, uint64_t memory);

  const std::deque<Point>& points() const { return points_; }
  // As of the latest point.
  const std::vector<ShardLoad>& shard_loads() const { return shard_loads_; }

 private:
  std::optional<Vitals> before_;
  std::deque<Point> points_;
  std::vector<ShardLoad> shard_loads_;
};

}  // namespace holdfast
