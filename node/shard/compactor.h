#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <optional>
#include <vector>

#include "node/allocator.h"
#include "node/net/event_loop.h"
#include "storage/page_set.h"

namespace holdfast {

class Node;
class ShardWorker;
class Work;

// Keeps resident memory close to the size of the data. A page of the allocator has blocks of one
// size, so when values change their size, or many go, a few survivors hold on to each page.
//
// A round begins when the gap between the two has grown. Every worker names the pages that its heap
// could do without, and every shard then moves its keys out of those. Any thread.
class Compactor {
 public:
  explicit Compactor(Node& node, int shards) : node_(node), passes_(shards) {}

  // Begins a round if one is due. It costs nothing unless the data's size has changed.
  void Look(ShardWorker& from);
  // Does some microseconds of a shard's part. Returns whether there is more to do at once. A round
  // waits for the first call, so that the shard can finish freeing.
  bool Step(Work& work, int shard);
  // Does as much of the parts of the work's shards as keeps up with its eviction of `bytes`.
  void KeepUp(Work& work, uint64_t bytes);

 private:
  enum class Phase : uint8_t { kResting, kFreeing, kSurveying, kMoving, kChecking };

  // For whoever has the shard.
  struct alignas(64) Pass {
    std::atomic<bool> due = false;
    size_t database = 0;
    uint64_t cursor = 0;
    EventLoop::Timer next_collection;  // This one is for its worker.
  };

  // The bytes in surplus pages that are put up with.
  uint64_t Allowance(ShardWorker& from) const;
  uint64_t Waste() const;
  void HeedLimit(uint64_t limit, uint64_t waste);
  // Gives every shard, or every worker, its part.
  void Begin(ShardWorker& from, Phase phase);
  void KeepCollecting(ShardWorker& worker);
  void Survey(ShardWorker& worker);
  void EndPart(ShardWorker& from);

  Node& node_;
  std::vector<Pass> passes_;
  PageSet pages_;
  std::atomic<Phase> phase_ = Phase::kResting;
  std::atomic<int> parts_left_ = 0;
  std::atomic<uint64_t> surplus_ = 0;
  std::atomic<uint64_t> used_at_look_ = 0;
  std::atomic<uint64_t> evicted_since_look_ = 0;

  std::mutex mutex_;
  uint64_t least_waste_ = 0;  // Since the last round.
  uint64_t stuck_ = 0;        // Surplus that the last move could not free.
  std::optional<PromptRelease> for_round_;
  std::optional<PromptRelease> for_limit_;
  bool huge_pages_paused_ = false;
};

}  // namespace holdfast
