#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <optional>
#include <vector>

#include "base/allocator.h"
#include "base/worker.h"
#include "node/engine/event_loop.h"

namespace holdfast {

class Engine;
class ShardWorker;
class Work;

// Keeps resident memory close to the size of the data. A slab of the allocator has blocks of one
// size, so when values change their size, or many go, a few survivors hold on to each slab.
//
// A round begins when the gap between the two has grown. A thread of its own names the pages that
// the allocator could do without, every shard moves its keys out of those, and what is then free
// goes back to the system. Any thread.
class Compactor {
 public:
  // KeepUp is meant for about this many bytes at a time.
  static constexpr uint64_t kPortionBytes = uint64_t{32} << 10;

  explicit Compactor(Engine& engine);

  // Begins a round if one is due. It costs nothing unless the data's size has changed.
  void Look(ShardWorker& from);
  // Has the next look begin a round that gives back all it can.
  void Purge() { purge_wanted_ = true; }
  // Does about 100 microseconds of a shard's part. Returns whether there is more to do at once. A
  // round waits for the first call, so that the shard can finish freeing.
  bool Step(Work& work, int shard);
  // Eviction leaves gaps without changing the data's size.
  void NoteEvicted(ShardWorker& from, uint64_t bytes);
  // Does as much of the parts of the work's shards as keeps up with writes of `bytes` that evict.
  void KeepUp(Work& work, uint64_t bytes);

 private:
  // In their order. Checking is another survey, and after either a round moves if that gains
  // enough.
  enum class Phase : uint8_t { kResting, kFreeing, kSurveying, kMoving, kChecking };

  struct alignas(64) Part {
    std::atomic<bool> due = false;
    // For whoever has the shard.
    size_t database = 0;
    uint64_t cursor = 0;
    uint64_t steps_owed = 0;
    // For its worker.
    EventLoop::Timer timer;
  };

  // The bytes in surplus slabs that are put up with.
  uint64_t Allowance(ShardWorker& from) const;
  uint64_t WasteBeside(uint64_t used) const;
  void HeedLimit(uint64_t limit, uint64_t waste);

  Phase NextPhase() const;
  void Begin(ShardWorker& from, Phase phase);
  void EndPart(ShardWorker& from);
  // Takes up to `steps` steps of a shard's part, and returns how many were left when time ran out.
  uint64_t Move(Work& work, int shard, uint64_t steps, int64_t duration_ns);

  void ReleaseAndSurvey();
  void AwaitSurvey(ShardWorker& worker);

  Engine& engine_;
  std::vector<Part> parts_;
  std::atomic<int> parts_left_ = 0;
  std::atomic<uint64_t> used_at_look_ = 0;
  std::atomic<uint64_t> evicted_since_look_ = 0;
  std::atomic<uint64_t> evicted_since_survey_ = 0;
  std::atomic<bool> purge_wanted_ = false;
  std::atomic<bool> pressed_ = false;  // Whether resident memory is near its bound.

  std::mutex mutex_;
  std::atomic<Phase> phase_ = Phase::kResting;
  bool purging_ = false;
  uint64_t least_waste_ = 0;  // Since the last round.

  // The releaser's while a survey is due. The shards read `pages_` while they move.
  uint64_t allowance_ = 0;
  uint64_t used_at_survey_ = 0;
  uint64_t stuck_ = 0;  // Surplus that the last move could not free.
  std::optional<SurplusPages> pages_;
  std::atomic<bool> survey_due_ = false;
  bool prompt_ = false;  // For the releaser: what it has made of `pressed_`.
  Worker releaser_;
};

}  // namespace holdfast
