#pragma once

#include <list>

#include "node/engine/runtime.h"
#include "node/command/batch/scatter.h"

namespace holdfast {

// One worker's convoys. Only its thread may call it.
class Convoys {
 public:
  explicit Convoys(ShardWorker& worker) : worker_(worker) {}

  // The batch leaves with those that follow it before this thread has run what is ready.
  void Add(Batch& batch);
  void Ended(Convoy& convoy);

 private:
  void Dispatch();
  void WatchForLateParts();

  ShardWorker& worker_;
  std::list<Convoy> in_use_;
  std::list<Convoy> spare_;
  Convoy* boarding_ = nullptr;
  bool dispatch_posted_ = false;
  EventLoop::Timer watch_;
};

}  // namespace holdfast
