#pragma once

#include <deque>

#include "node/engine/engine.h"
#include "node/engine/shard.h"
#include "node/engine/work.h"

namespace holdfast {

// One T for each shard, made from the shard and the same further arguments.
template <typename T>
class PerShard {
 public:
  template <typename... Arguments>
  explicit PerShard(Engine& engine, Arguments&... arguments) {
    for (const int index : engine.all_shards())
      parts_.emplace_back(engine.shard(index), arguments...);
  }

  // The work has the key's shard.
  T& Of(const Work& work, const Key& key) { return parts_[work.ShardOf(key).index()]; }
  T& operator[](int shard) { return parts_[shard]; }
  const T& operator[](int shard) const { return parts_[shard]; }

  auto begin() { return parts_.begin(); }
  auto end() { return parts_.end(); }
  auto begin() const { return parts_.begin(); }
  auto end() const { return parts_.end(); }

 private:
  std::deque<T> parts_;
};

}  // namespace holdfast
