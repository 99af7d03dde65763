#pragma once

#include <climits>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "node/features/usage_hints/shard_turns.h"
#include "storage/effects/wire.h"

namespace holdfast {

// One pass over the keys that eviction may take, on all shards side by side, while they go on
// changing. One thread at a time, which is no worker.
class KeyPass {
 public:
  enum class Choice : uint8_t {
    kAll,
    kUnreported,  // And clears their marks.
  };
  struct Collected {
    std::vector<std::string> batches;
    size_t bytes = 0;
    size_t entries = 0;  // About how many it has looked at, on the shard that had most.
  };
  // Returns whether the turn may go on.
  using Visitor = std::function<bool(const Work&, Shard&, int db, std::span<Entry* const>)>;

  explicit KeyPass(Engine& engine) : engine_(engine), places_(engine.shard_count()) {}

  bool done() const;
  // One turn of some tens of microseconds on each shard. Returns what Collected::entries counts.
  size_t Step(const Visitor& visit);
  // A few turns, for up to one batch from each shard.
  Collected Collect(Choice choice);

  // How far it has come, which means something only to this process.
  void Encode(std::string& out) const;
  void Decode(FieldReader& in);

 private:
  struct Place {
    int db = INT_MIN;  // INT_MAX at the end.
    uint64_t cursor = 0;
  };

  static size_t StepShard(const Work& work, Shard& shard, Place& place, const Visitor& visit);

  Engine& engine_;
  std::vector<Place> places_;
};

}  // namespace holdfast
