#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "node/command/batch/scatter_part.h"
#include "node/engine/scheduler.h"

namespace holdfast {

class Dispatcher;
class Runner;

// Batches of one thread that span shards, as one job. Each shard is taken once for all of them, and
// runs its share of each in their order. Only its worker's thread may call it.
class ScatterJob final : private Job {
 public:
  // `ended` comes on that thread, once every batch has its outcome.
  ScatterJob(Dispatcher& dispatcher, ShardWorker& worker, std::function<void(ScatterJob&)> ended);

  // Returns whether another may follow it.
  bool Add(Batch& batch);
  void Submit();
  // Whether some batch can do without one of its shards.
  bool mixed() const { return mixed_; }
  // Ends the batches whose own shards have run their parts, without waiting for the others.
  void DeliverFinished();
  // Makes it empty. False if it has grown too big to be worth keeping.
  bool Reset();

 private:
  struct Member {
    Batch* batch = nullptr;  // Null once it is delivered.
    ShardSet shards;
    size_t first_share = 0;  // In share_shards_.
  };

  void Run(Work& work) override;
  void Done(ShardWorker& worker) override;
  void Deliver(const ShardSet& finished);

  // Apart from the countdown in Job, which each part changes while the others read these.
  alignas(64) Dispatcher& dispatcher_;
  const std::function<void(ScatterJob&)> ended_;
  std::vector<ScatterPart> parts_;
  std::vector<uint8_t> share_shards_;  // In the order of the requests.
  std::vector<Member> members_;
  int slow_steps_ = 0;
  bool mixed_ = false;
  bool all_brief_ = true;
};

}  // namespace holdfast
