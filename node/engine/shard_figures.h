#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "base/relaxed.h"

namespace holdfast {

// A shard's figures as of the end of its last turn, so that INFO need not wait for a busy shard.
// Any thread may read them.
struct ShardFigures {
  struct alignas(64) Counts {
    Relaxed<size_t> keys;
    Relaxed<size_t> expiring;
    Relaxed<double> expiry_sum;
  };

  explicit ShardFigures(int database_count) : databases(database_count) {}

  std::vector<Counts> databases;
  Relaxed<uint64_t> changes_since_snapshot;
  Relaxed<size_t> memory;
  Relaxed<uint64_t> lookups;
  // Any thread may also reset these.
  Relaxed<uint64_t> expired_keys;
  Relaxed<uint64_t> expired_parts;
  Relaxed<uint64_t> evicted_keys;
};

}  // namespace holdfast
