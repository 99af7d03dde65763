#pragma once

#include <atomic>
#include <cstdint>
#include <vector>

#include "base/relaxed.h"
#include "base/result.h"

namespace holdfast {

class Engine;
class ShardSet;
class Work;
struct Settings;

inline Status OutOfMemoryError() {
  return Error("OOM command not allowed when used memory > 'maxmemory'.");
}

// Counts the data of the whole node, and keeps it under `maxmemory`. Any thread.
class MemoryLimit {
 public:
  MemoryLimit(Engine& engine, int shards) : engine_(engine), shares_(shards + 1) {}

  // As of the end of each shard's last turn. It reads a cache line of each shard.
  uint64_t used() const;
  // False if used() and `growth` are well below the limit. It reads a line that seldom changes.
  bool MayPass(uint64_t limit, uint64_t growth) const {
    return bound_.load(std::memory_order_relaxed) + growth > limit;
  }
  // Whether work that may take `growth` more bytes has to have its shards all at once. It may add
  // to them.
  bool MustBorrow(const Settings& settings, uint64_t growth, ShardSet& shards) const;
  uint64_t peak() const { return peak_.load(std::memory_order_relaxed); }
  // For the Work that has the shard.
  void Report(int shard, uint64_t bytes);

  // The sessions' buffers. They count towards the limit if they have none of their own, from the
  // next tick or recount on. Adding returns the new total.
  uint64_t AddBuffers(int64_t bytes) { return buffers_ += bytes; }
  uint64_t buffers() const { return buffers_; }
  void RecountBuffers();

  // A lower limit is reached a step at a time, from what is used now. Call it before the change.
  void LimitChanges() { level_ = used(); }
  // On worker 0: recounts, and brings the node under a limit that was lowered or passed.
  void Review();

  // Before a command that may take more memory: evicts from the shards that `work` has if the node
  // is over its limit, and gives the OOM error if it stays so. Work that is likely to cross the
  // limit should have every shard, so that the coldest keys of the node go.
  Status MakeRoom(Work& work);
  // After a turn that took much more: has the excess evicted before the shards run anything new.
  void EvictAfter(Work& work);

 private:
  struct alignas(64) Share {
    Relaxed<uint64_t> bytes;
    uint64_t bound = 0;  // A little more, and changed only in steps.
  };

  void CountBuffers();
  bool MustEvict(const Settings& settings) const;
  void EvictInBackground();

  Engine& engine_;
  std::vector<Share> shares_;        // The last is for the buffers.
  std::atomic<uint64_t> bound_ = 0;  // Of all the shares.
  alignas(64) std::atomic<uint64_t> peak_ = 0;
  std::atomic<uint64_t> level_ = 0;  // What the last eviction left.
  std::atomic<uint64_t> buffers_ = 0;
  std::atomic<bool> evicting_ = false;
};

}  // namespace holdfast
