#include "node/command/batch/scatter_queue.h"

#include <algorithm>
#include <utility>

#include "node/engine/shard_worker.h"

namespace holdfast {
namespace {

constexpr size_t kSpareJobs = 4;
// A batch waits this long at most for a shard that only others in its scatter need.
constexpr int64_t kLateMs = 1;

}  // namespace

void ScatterQueue::Add(Batch& batch) {
  if (filling_ == nullptr) {
    if (spare_.empty()) {
      spare_.emplace_back(dispatcher_, worker_, [this](ScatterJob& job) { Ended(job); });
    }
    in_use_.splice(in_use_.end(), spare_, spare_.begin());
    filling_ = &in_use_.back();
  }
  if (!filling_->Add(batch)) {
    Dispatch();
  } else if (!std::exchange(dispatch_posted_, true)) {
    worker_.loop().Post([this] {
      dispatch_posted_ = false;
      if (filling_ != nullptr) Dispatch();
    });
  }
}

void ScatterQueue::Dispatch() {
  if (filling_->mixed()) WatchForLateParts();
  std::exchange(filling_, nullptr)->Submit();
  worker_.RunWaitingParts();
}

void ScatterQueue::WatchForLateParts() {
  if (watch_ != nullptr) return;
  watch_ = worker_.loop().After(kLateMs, [this] {
    watch_ = nullptr;
    for (ScatterJob& job : in_use_) {
      if (&job == filling_ || !job.mixed()) continue;
      job.DeliverFinished();
      WatchForLateParts();
    }
  });
}

void ScatterQueue::Ended(ScatterJob& job) {
  const auto place = std::ranges::find_if(in_use_, [&](ScatterJob& each) { return &each == &job; });
  if (spare_.size() < kSpareJobs && job.Reset()) {
    spare_.splice(spare_.begin(), in_use_, place);
  } else {
    in_use_.erase(place);
  }
}

}  // namespace holdfast
