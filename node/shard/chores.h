#pragma once

#include <atomic>

#include "node/net/event_loop.h"
#include "node/shard/scheduler.h"

namespace holdfast {

class Shard;

// A shard's background work: snapshots, freeing and expiry. It takes short turns in the inbox like
// any other job, so that no client waits long for it.
class Chores final : private Job {
 public:
  Chores(Shard& shard, ShardWorker& worker);

  // On the shard's own thread, ten times a second.
  void Tick();
  // There is something to do now. Any thread.
  void Wake(ShardWorker& from);

 private:
  void Run(Work& work) override;
  void Done(ShardWorker& worker) override;

  Shard& shard_;
  std::atomic<bool> scheduled_ = false;
  // The rest is touched only on the shard's own thread.
  bool expiry_due_ = false;
  bool more_ = false;
  bool snapshot_waits_ = false;
  EventLoop::Timer rest_;
};

}  // namespace holdfast
