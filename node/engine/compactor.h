#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <optional>
#include <vector>

#include "base/allocator.h"
#include "base/page_set.h"
#include "base/worker.h"
#include "node/engine/event_loop.h"

namespace holdfast {

class Engine;
class ShardWorker;
class Work;

// Keeps resident memory close to the size of the data. A page of the allocator has blocks of one
// size, so when values change their size, or many go, a few survivors hold on to each page.
//
// A round begins when the gap between the two has grown. Every worker names the pages that its heap
// could do without, every shard moves its keys out of those, and what is then free goes back to the
// system. Any thread.
class Compactor {
 public:
  explicit Compactor(Engine& engine);

  // Begins a round if one is due. It costs nothing unless the data's size has changed.
  void Look(ShardWorker& from);
  // Has the next look begin a round that gives back all it can.
  void Purge() { purge_wanted_ = true; }
  // Does some microseconds of a shard's part. Returns whether there is more to do at once. A round
  // waits for the first call, so that the shard can finish freeing.
  bool Step(Work& work, int shard);
  // Whether a shard may spend a turn freeing. In a round it has a few, and then waits until every
  // worker has taken back what was freed in its heap, which is slower than the freeing.
  bool TakeTurn(int shard);
  // Does as much of the parts of the work's shards as keeps up with its eviction of `bytes`.
  void KeepUp(Work& work, uint64_t bytes);

 private:
  // In their order. A round skips the moving and the sweeping if they would gain little.
  enum class Phase : uint8_t {
    kResting,
    kFreeing,
    kSurveying,
    kMoving,
    kChecking,
    kReleasing,
    kSweeping,
  };

  struct alignas(64) Part {
    std::atomic<bool> due = false;
    std::atomic<int64_t> collected_ns = 0;
    // For whoever has the shard.
    size_t database = 0;
    uint64_t cursor = 0;
    uint64_t steps_owed = 0;
    int64_t turns_left = 0;
    int64_t turns_given_ns = 0;
    // For its worker.
    EventLoop::Timer timer;
    std::optional<PageSweep> sweep;
  };

  // The bytes in surplus pages that are put up with.
  uint64_t Allowance(ShardWorker& from) const;
  uint64_t WasteBeside(uint64_t used) const;
  bool Collecting() const;
  int64_t CollectingRestMs() const;
  void HeedLimit(uint64_t limit, uint64_t waste);

  Phase NextPhase(ShardWorker& from);
  void Begin(ShardWorker& from, Phase phase);
  void OnEveryWorker(void (Compactor::*action)(ShardWorker&));
  void EndPart(ShardWorker& from);

  void KeepCollecting(ShardWorker& worker);
  void Survey(ShardWorker& worker);
  void Release();
  void AwaitRelease(ShardWorker& worker);
  void SweepWhenRipe(ShardWorker& worker);
  void Sweep(ShardWorker& worker);

  Engine& engine_;
  std::vector<Part> parts_;
  PageSet pages_;
  std::atomic<Phase> phase_ = Phase::kResting;
  std::atomic<int> parts_left_ = 0;
  std::atomic<uint64_t> surplus_ = 0;
  std::atomic<uint64_t> used_at_look_ = 0;
  std::atomic<uint64_t> evicted_since_look_ = 0;
  std::atomic<bool> purge_wanted_ = false;

  std::mutex mutex_;
  bool purging_ = false;
  uint64_t least_waste_ = 0;  // Since the last round.
  uint64_t used_at_survey_ = 0;
  uint64_t stuck_ = 0;  // Surplus that the last move could not free.
  std::optional<PromptRelease> prompt_;

  std::atomic<bool> release_due_ = false;
  Worker releaser_;
};

}  // namespace holdfast
