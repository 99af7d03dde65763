#include "node/command/batch/scatter_queue.h"

#include <algorithm>
#include <utility>

#include "node/engine/shard_worker.h"

namespace holdfast {
namespace {

constexpr size_t kSpareConvoys = 4;
// A batch waits this long at most for a shard that only others in its convoy need.
constexpr int64_t kLateMs = 1;

}  // namespace

void Convoys::Add(Batch& batch) {
  if (boarding_ == nullptr) {
    if (spare_.empty()) spare_.emplace_back(*this, worker_);
    in_use_.splice(in_use_.end(), spare_, spare_.begin());
    boarding_ = &in_use_.back();
  }
  if (!boarding_->Add(batch)) {
    Dispatch();
  } else if (!std::exchange(dispatch_posted_, true)) {
    worker_.loop().Post([this] {
      dispatch_posted_ = false;
      if (boarding_ != nullptr) Dispatch();
    });
  }
}

void Convoys::Dispatch() {
  if (boarding_->mixed()) WatchForLateParts();
  std::exchange(boarding_, nullptr)->Submit();
  worker_.RunWaitingParts();
}

void Convoys::WatchForLateParts() {
  if (watch_ != nullptr) return;
  watch_ = worker_.loop().After(kLateMs, [this] {
    watch_ = nullptr;
    for (Convoy& convoy : in_use_) {
      if (&convoy == boarding_ || !convoy.mixed()) continue;
      convoy.DeliverFinished();
      WatchForLateParts();
    }
  });
}

void Convoys::Ended(Convoy& convoy) {
  const auto place = std::ranges::find_if(in_use_, [&](Convoy& each) { return &each == &convoy; });
  if (spare_.size() < kSpareConvoys && convoy.Reset()) {
    spare_.splice(spare_.begin(), in_use_, place);
  } else {
    in_use_.erase(place);
  }
}

}  // namespace holdfast
