#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <vector>

#include "base/relaxed.h"
#include "base/result.h"

namespace holdfast {

class Engine;
class Evictor;
class ShardSet;
class ShardWorker;
class Work;
struct Settings;

inline Status OutOfMemoryError() {
  return Error("OOM command not allowed when used memory > 'maxmemory'.");
}

// Counts the data of the whole node, and keeps it under `maxmemory`: it says when to evict and how
// much, and the Evictor says what. Any thread.
//
// Once the node has been *full*, shards evict ahead of need, down to a *mark* a little under the
// limit. A node that is too far over the limit for one short turn *catches up* in the background.
// Meanwhile writes go on under a *ceiling* that follows the data down.
class MemoryLimit {
 public:
  // A write of this size makes the node catch up if it passes the limit.
  static constexpr uint64_t kHugeWriteBytes = uint64_t{1} << 20;

  MemoryLimit(Engine& engine, int shards);
  ~MemoryLimit();
  // Once the engine has its shards.
  void Start();

  // As of the end of each shard's last turn. It reads a cache line of each shard.
  uint64_t used() const;
  // False if used() and `growth` are well below the limit. It reads a line that seldom changes.
  bool MayPass(uint64_t limit, uint64_t growth) const {
    return bound_.load(std::memory_order_relaxed) + growth > limit;
  }
  // Whether work that may take `growth` more bytes has to have its shards all at once. It may add
  // to them.
  bool MustBorrow(const Settings& settings, uint64_t growth, ShardSet& shards) const;
  // Huge writes should wait while it does. Its end counts as progress of the engine.
  bool catching_up() const { return ceiling_ != 0; }
  uint64_t peak() const { return peak_.load(std::memory_order_relaxed); }
  // For the Work that has the shard.
  void Report(int shard, uint64_t bytes);

  // The sessions' buffers. They count towards the limit if they have none of their own, from the
  // next tick or recount on. Adding returns the new total.
  uint64_t AddBuffers(int64_t bytes) { return buffers_ += bytes; }
  uint64_t buffers() const { return buffers_; }
  void RecountBuffers();

  // Forgets what it has learnt under the former limit.
  void LimitChanges();
  // On worker 0: recounts, and brings the node under a limit that was lowered or passed.
  void Review();

  // Before a command that may take more memory: evicts from the shards that `work` has, and gives
  // the OOM error if the node is over its limit and has nothing to evict.
  Status MakeRoom(Work& work);
  // After a turn that has changed the data by so many bytes, and reported that.
  void EvictAfter(Work& work, int64_t change);
  // About 100 microseconds of a shard's background work. Returns whether there is more at once.
  bool Step(Work& work);

 private:
  struct alignas(64) Share {
    Relaxed<uint64_t> bytes;
    uint64_t bound = 0;  // A little more, and changed only in steps.
    uint64_t added = 0;  // By writes to a full node, and not yet kept up with by compaction.
  };

  void CountBuffers();
  uint64_t Headroom(uint64_t limit) const;
  uint64_t Mark(uint64_t limit) const { return limit - Headroom(limit); }
  uint64_t Ceiling(uint64_t limit) const;
  // What is evicted beyond the need, so that not every write has to.
  uint64_t Portion(uint64_t limit) const;

  // These return the bytes freed, which they do not report.
  uint64_t EvictAhead(Work& work, uint64_t bytes, int steps);
  uint64_t EvictNow(Work& work, uint64_t bytes, uint64_t steps);
  void KeepCompactionUp(Work& work, uint64_t freed);
  void ReportHeld(Work& work);

  Status MakeRoomOverCeiling(Work& work, uint64_t now);
  // Has one slice evicted from all shards, before they run anything new.
  void EvictOnLoan(ShardWorker& from);
  void BeginCatchingUp(uint64_t limit);
  void LowerCeiling(uint64_t limit);
  void EndCatchingUp();

  Engine& engine_;
  std::unique_ptr<Evictor> evictor_;
  std::vector<Share> shares_;          // The last is for the buffers.
  std::atomic<uint64_t> bound_ = 0;    // Of all the shares.
  std::atomic<uint64_t> ceiling_ = 0;  // Unless it is catching up, 0.
  std::atomic<bool> full_ = false;
  alignas(64) std::atomic<uint64_t> peak_ = 0;
  std::atomic<uint64_t> buffers_ = 0;
  std::atomic<int> loans_ = 0;  // That wait for their shards.
};

}  // namespace holdfast
