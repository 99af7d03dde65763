#pragma once

#include <atomic>
#include <cstdint>

#include "storage/result.h"

namespace holdfast {

class Work;

// Counts the data of the whole node, and keeps it under `maxmemory`. Any thread.
class MemoryLimit {
 public:
  // As of the end of each shard's last turn.
  uint64_t used() const { return used_.load(std::memory_order_relaxed); }
  uint64_t peak() const { return peak_.load(std::memory_order_relaxed); }
  void Add(int64_t bytes) { used_.fetch_add(bytes, std::memory_order_relaxed); }
  void NotePeak();
  // A lower limit is reached a step at a time, from what is used now.
  void LimitChanged() { level_ = used(); }

  // Before a command that may take more memory: evicts from the shards that `work` has if the node
  // is over its limit, and gives the OOM error if it stays so. Work that is likely to cross the
  // limit should have every shard, so that the coldest keys of the node go.
  Status MakeRoom(Work& work);

 private:
  alignas(64) std::atomic<uint64_t> used_ = 0;
  alignas(64) std::atomic<uint64_t> peak_ = 0;
  std::atomic<uint64_t> level_ = 0;  // What the last eviction left.
};

}  // namespace holdfast
