#pragma once

#include <atomic>
#include <cstdint>
#include <vector>

#include "base/relaxed.h"
#include "base/result.h"

namespace holdfast {

class Work;

// Counts the data of the whole node, and keeps it under `maxmemory`. Any thread.
class MemoryLimit {
 public:
  explicit MemoryLimit(int shards) : shares_(shards + 1) {}

  // As of the end of each shard's last turn. It reads a cache line of each shard.
  uint64_t used() const;
  // False if used() and `growth` are well below the limit. It reads a line that seldom changes.
  bool MayPass(uint64_t limit, uint64_t growth) const {
    return bound_.load(std::memory_order_relaxed) + growth > limit;
  }
  uint64_t peak() const { return peak_.load(std::memory_order_relaxed); }
  // For the Work that has the shard.
  void Report(int shard, uint64_t bytes);
  // Clients' buffers, where they have no limit of their own. One thread at a time.
  void ReportClients(uint64_t bytes) { Report(static_cast<int>(shares_.size()) - 1, bytes); }
  void NotePeak();
  // A lower limit is reached a step at a time, from what is used now.
  void LimitChanged() { level_ = used(); }

  // Before a command that may take more memory: evicts from the shards that `work` has if the node
  // is over its limit, and gives the OOM error if it stays so. Work that is likely to cross the
  // limit should have every shard, so that the coldest keys of the node go.
  Status MakeRoom(Work& work);

 private:
  struct alignas(64) Share {
    Relaxed<uint64_t> bytes;
    uint64_t bound = 0;  // A little more, and changed only in steps.
  };

  std::vector<Share> shares_;
  std::atomic<uint64_t> bound_ = 0;  // Of all the shares.
  alignas(64) std::atomic<uint64_t> peak_ = 0;
  std::atomic<uint64_t> level_ = 0;  // What the last eviction left.
};

}  // namespace holdfast
