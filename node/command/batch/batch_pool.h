#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "node/command/batch/batch.h"
#include "node/command/batch/scatter_queue.h"

namespace holdfast {

// One worker's batches. They are kept between uses, so that an idle connection has none. Only its
// thread may call it.
class BatchPool {
 public:
  BatchPool(Dispatcher& dispatcher, ShardWorker& worker)
      : dispatcher_(dispatcher), worker_(worker), scatters_(dispatcher, worker) {}

  std::unique_ptr<Batch> Take() {
    if (spare_.empty()) return std::make_unique<Batch>(dispatcher_, worker_);
    std::unique_ptr<Batch> batch = std::move(spare_.back());
    spare_.pop_back();
    return batch;
  }
  void Return(std::unique_ptr<Batch> batch) {
    if (spare_.size() < kSpareBatches && batch->Reset()) spare_.push_back(std::move(batch));
  }
  ScatterQueue& scatters() { return scatters_; }

 private:
  static constexpr size_t kSpareBatches = 64;

  Dispatcher& dispatcher_;
  ShardWorker& worker_;
  ScatterQueue scatters_;
  std::vector<std::unique_ptr<Batch>> spare_;
};

}  // namespace holdfast
