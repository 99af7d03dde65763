#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "base/relaxed.h"
#include "storage/keyspace/eviction.h"

namespace holdfast {

class Engine;
class ShardSet;
class ShardWorker;
class Work;

// Chooses the keys to evict. Each shard sweeps its own, and yet the node's coldest go, by two
// rules: the cutoff comes from the surveys of all shards, and no shard sweeps far ahead of another.
//
// Any thread. A method that takes a Work acts on the shards that this has, between commands.
class Evictor {
 public:
  enum class Urgency : uint8_t {
    kAhead,  // It stops where other shards have to go on.
    kNow,    // It makes do with the keys of the shards that it has.
  };

  explicit Evictor(Engine& engine);

  // Takes note of the keys that have come and gone.
  void Review(Work& work);
  // Sweeps for some microseconds, or until it has freed `bytes`, and returns what it has freed.
  // Nothing if it cannot go on.
  std::optional<uint64_t> Step(Work& work, uint64_t bytes, Urgency urgency);
  // Whether the shard has keys to evict, and is not too far ahead to do so.
  bool CanGoOn(int shard) const { return IsInStep(*parts_[shard], LeastLaps()); }
  // Wakes the background work of the shards that can go on.
  void WakeShards(ShardWorker& from);
  // Whether no shard had a key to evict when it was last reviewed or swept.
  bool exhausted() const { return LeastLaps() == kNoKeys; }

 private:
  static constexpr double kNoKeys = std::numeric_limits<double>::infinity();

  struct Part {
    explicit Part(Keyspace& keyspace) : sweep(keyspace) {}

    // Written by whoever has the shard, and these two under the mutex.
    alignas(64) Relaxed<double> laps = kNoKeys;
    alignas(64) RankSurvey survey;
    EvictionPolicy surveyed_for = EvictionPolicy::kNoEviction;
    // For whoever has the shard.
    EvictionSweep sweep;
    int64_t surveyed_ms = 0;
    size_t keys_until_survey = 0;
    std::optional<uint64_t> cutoff;  // Worked out once after each survey.
  };

  double LeastLaps() const;
  static bool IsInStep(const Part& part, double least_laps);
  // False if the shard has no key to evict.
  bool Review(Work& work, Part& part, int64_t max_age_ms);
  void Publish(Part& part, RankSurvey survey, EvictionPolicy policy);
  uint64_t CutoffAmong(const ShardSet& shards, const Work& work);

  Engine& engine_;
  std::vector<std::unique_ptr<Part>> parts_;
  std::mutex mutex_;
};

}  // namespace holdfast
