#pragma once

#include <list>

#include "node/command/batch/scatter.h"
#include "node/engine/event_loop.h"

namespace holdfast {

// Collects one worker's batches that span shards into scatters. Only its thread may call it.
class ScatterQueue {
 public:
  ScatterQueue(Dispatcher& dispatcher, ShardWorker& worker)
      : dispatcher_(dispatcher), worker_(worker) {}

  // The batch leaves with those that follow it before this thread has run what is ready.
  void Add(Batch& batch);

 private:
  void Dispatch();
  void Ended(ScatterJob& job);
  void WatchForLateParts();

  Dispatcher& dispatcher_;
  ShardWorker& worker_;
  std::list<ScatterJob> in_use_;
  std::list<ScatterJob> spare_;
  ScatterJob* filling_ = nullptr;
  bool dispatch_posted_ = false;
  EventLoop::Timer watch_;
};

}  // namespace holdfast
