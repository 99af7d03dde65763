#pragma once

#include <condition_variable>
#include <cstddef>
#include <mutex>
#include <string>
#include <string_view>

#include "base/result.h"

namespace holdfast {

class Engine;
class Work;

// Has the shards apply the chunks of a snapshot and the entries of the log, each shard its own
// slots. One thread at a time may call it, which must be no worker's.
class Replayer {
 public:
  explicit Replayer(Engine& engine) : engine_(engine) {}

  // These two are as in StateMachine.
  Status Apply(std::string effects);
  Status Drain();
  // Waits for what is queued, and forgets any error.
  void Restart();

 private:
  void Replay(Work& work, std::string_view effects, bool all_at_once);

  Engine& engine_;
  std::mutex mutex_;
  std::condition_variable applied_;
  size_t queued_bytes_ = 0;
  Status error_;
};

}  // namespace holdfast
