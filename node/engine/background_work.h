#pragma once

#include <atomic>
#include <cstdint>
#include <optional>

#include "node/engine/event_loop.h"
#include "node/engine/scheduler.h"

namespace holdfast {

class Shard;

// A shard's background work: snapshots, freeing, expiry, eviction, compaction and that of its
// extensions. It takes short turns in the inbox like any other job, so that no client waits long.
class BackgroundWork final : private Job {
 public:
  BackgroundWork(Shard& shard, ShardWorker& worker);

  // On the shard's own thread, ten times a second.
  void Tick();
  // There is something to do now. Any thread.
  void Wake(ShardWorker& from);

 private:
  void Run(Work& work) override;
  void Done(ShardWorker& worker) override;

  Shard& shard_;
  std::atomic<bool> scheduled_ = false;
  std::atomic<bool> woken_ = false;  // Since its last turn began.
  // The rest is touched only on the shard's own thread.
  bool expiry_due_ = false;
  bool more_ = false;
  std::optional<int64_t> rest_ms_;  // Until a snapshot can go on, or an extension has work.
  EventLoop::Timer rest_;
};

}  // namespace holdfast
