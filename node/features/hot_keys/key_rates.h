#pragma once

#include <cstdint>
#include <mutex>
#include <vector>

#include "node/features/hot_keys/sketch.h"

namespace holdfast {

struct Settings;

struct HotKey {
  bool IsHot(const Settings& settings) const;

  NamedKey key;
  double per_second = 0;
  double write_share = 0;
};

// One shard's most requested keys, from a sample of the requests. Rates cover the running half of
// a window and the half before it. Any thread; times are monotonic.
class alignas(64) KeyRates {
 public:
  // The sample stands for `weight` requests.
  void Add(const Key& key, double weight, bool write, int64_t now_ms, int64_t window_ms);
  // Leaves out keys whose samples stand for fewer than `least` requests.
  void AppendTo(std::vector<HotKey>& out, double least, int64_t now_ms, int64_t window_ms);

 private:
  void Advance(int64_t now_ms, int64_t window_ms);

  std::mutex mutex_;
  int64_t half_ms_ = 0;
  int64_t started_ms_ = 0;  // Of the running half.
  Sketch running_;
  std::vector<Sketch::Leader> before_;
};

}  // namespace holdfast
